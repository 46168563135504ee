import { asArray, asObject, type JsonObject } from "@trajectory/core";
import { type Document, isMap, isSeq, parseDocument, YAMLMap, YAMLSeq } from "yaml";

export const pluginId = "trajectory";

function parsePatches(text: string): Document<YAMLSeq, false> {
  // The harness's own tags, such as `!!js`, are unknown to the parser, which keeps them and would only warn.
  const document = parseDocument<YAMLSeq, false>(text, { logLevel: "error" });
  if (document.errors[0]) throw document.errors[0];
  return document;
}

/** Our plugin's entry in a patch file. */
export function ownPlugin(text: string): JsonObject | undefined {
  return asArray(parsePatches(text).toJS())
    .flatMap((patch) => asArray(asObject(patch).insert))
    .map(asObject)
    .find(({ id }) => id === pluginId);
}

/**
 * A DeepSeek Harness patch file with this plugin in it, in place of an earlier one. Comments and other patches stay, and
 * so do the earlier one's settings, unless `config` names them. One that it names as `undefined` is removed.
 */
export function mergePlugin(text: string, plugin: { id: string; config: object }): string {
  const document = parsePatches(text);
  document.contents ??= new YAMLSeq();
  const patches = document.contents;
  if (!isSeq(patches)) throw new Error("It is not a list of patches.");
  const isOurs = (entry: unknown): boolean => isMap(entry) && entry.get("id") === plugin.id;
  const holder = patches.items
    .map((patch) => isMap(patch) && patch.get("insert"))
    .filter((inserted) => isSeq(inserted))
    .find(({ items }) => items.some(isOurs));
  const earlier = holder?.items.filter(isMap).find(isOurs)?.get("config");
  const config = isMap(earlier) ? earlier : new YAMLMap();
  for (const [name, value] of Object.entries(plugin.config)) {
    if (value === undefined) config.delete(name);
    else config.set(name, document.createNode(value));
  }
  const entry = document.createNode({ ...plugin, config });
  if (holder) holder.set(holder.items.findIndex(isOurs), entry);
  else patches.add(document.createNode({ insert: [entry] }));
  return document.toString({ lineWidth: 0 });
}
