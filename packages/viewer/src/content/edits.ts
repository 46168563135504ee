import { asArray, asObject, asString, type JsonObject } from "@trajectory/core";
import { diffArrays } from "diff";

const diffCharsMax = 200_000;
const diffEditsMax = 500;

const oldNames = ["old_string", "old_str", "oldString", "old_text", "oldText", "old"];
const newNames = ["new_string", "new_str", "newString", "new_text", "newText", "new"];
const wholeNames = ["content", "file_text", "new_source"];
const patchStart = /^(?:\*\*\* Begin Patch|diff --git |--- .*\n\+\+\+ |@@ )/m;

function firstName(params: JsonObject, names: string[]): string | undefined {
  return names.find((name) => typeof params[name] === "string");
}

function firstText(params: JsonObject, names: string[]): string | undefined {
  const name = firstName(params, names);
  return name && asString(params[name]);
}

function linesOf(text: string): string[] {
  return text === "" ? [] : text.replace(/\n$/, "").split("\n");
}

/** Lines marked `-`, `+` or with a space. Texts too large or too different to compare are shown whole. */
function compare(before: string, after: string): string {
  const [removed, added] = [linesOf(before), linesOf(after)];
  const small = before.length + after.length <= diffCharsMax;
  const changes = (small && diffArrays(removed, added, { maxEditLength: diffEditsMax })) || [
    { value: removed, removed: true, added: false },
    { value: added, removed: false, added: true },
  ];
  return changes
    .filter(({ value }) => value.length > 0)
    .map((change) => {
      const sign = change.added ? "+" : change.removed ? "-" : " ";
      return sign + change.value.join(`\n${sign}`);
    })
    .join("\n");
}

/** What a writing call's params would change, as the lines of a diff. Undefined if they do not say. */
export function diffOf(params: JsonObject): string | undefined {
  const replacements = [params, ...asArray(params.edits).map(asObject)].flatMap((edit) => {
    const after = firstText(edit, newNames);
    return after === undefined ? [] : [compare(firstText(edit, oldNames) ?? "", after)];
  });
  if (replacements.length > 0) return replacements.join("\n@@\n");
  const whole = firstText(params, wholeNames);
  if (whole !== undefined) return compare("", whole);
  return Object.values(params)
    .flat()
    .map(asString)
    .find((text) => text && patchStart.test(text))
    ?.trimEnd();
}

/** The params whose whole text is in their diff. A list of edits is not one, since each edit may say more. */
export function namesInDiff(params: JsonObject): string[] {
  const replacement = firstName(params, newNames);
  if (replacement) return [replacement, firstName(params, oldNames) ?? []].flat();
  const whole = firstName(params, wholeNames);
  return whole && params.edits === undefined ? [whole] : [];
}
