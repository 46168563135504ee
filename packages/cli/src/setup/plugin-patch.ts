import { isMap, isSeq, parseDocument, YAMLSeq } from "yaml";

/** A DeepSeek Harness patch file with this plugin in it, in place of an earlier one. Comments and other patches stay. */
export function mergePlugin(text: string, plugin: { id: string }): string {
  // The harness's own tags, such as `!!js`, are unknown to the parser, which keeps them and would only warn.
  const document = parseDocument<YAMLSeq, false>(text, { logLevel: "error" });
  if (document.errors[0]) throw document.errors[0];
  document.contents ??= new YAMLSeq();
  const patches = document.contents;
  if (!isSeq(patches)) throw new Error("It is not a list of patches.");
  const isOurs = (entry: unknown): boolean => isMap(entry) && entry.get("id") === plugin.id;
  const holder = patches.items
    .map((patch) => isMap(patch) && patch.get("insert"))
    .filter((inserted) => isSeq(inserted))
    .find(({ items }) => items.some(isOurs));
  if (holder) holder.set(holder.items.findIndex(isOurs), document.createNode(plugin));
  else patches.add(document.createNode({ insert: [plugin] }));
  return document.toString({ lineWidth: 0 });
}
