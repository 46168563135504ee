import { stringifyJson } from "../base/json/exact.ts";
import { asString, isObject, type Json, type JsonObject } from "../base/json/value.ts";
import { limits } from "../base/limits.ts";
import { preview } from "../base/text.ts";

/** A string as it is, nothing as nothing, and any other value as JSON. */
export function valueText(value: Json | undefined): string {
  if (value === undefined || value === null) return "";
  return typeof value === "string" ? value : stringifyJson(value);
}

const mediaTypes = new Set(["image", "image_url", "input_image", "audio", "input_audio", "document", "file"]);

/** What a message or a result says. A list of content blocks gives its text, and names its media. */
export function contentText(content: Json | undefined): string {
  return isBlockList(content) ? content.map(blockText).join("\n") : valueText(content);
}

const isBlockList = (content: Json | undefined): content is Json[] =>
  Array.isArray(content) && content.length > 0 && content.every((block) => blockText(block) !== undefined);

function blockText(block: Json): string | undefined {
  if (!isObject(block) || typeof block.type !== "string") return undefined;
  if (block.type.endsWith("text")) return asString(block.text);
  // A file listing has entries of type "file" too; only a block that carries a payload is media.
  const carries = "source" in block || "data" in block || block.type in block || "image_url" in block;
  return mediaTypes.has(block.type) && carries ? `[${block.type}]` : undefined;
}

function isBlank(value: Json | undefined): boolean {
  if (typeof value === "string") return value.trim() === "";
  if (Array.isArray(value)) return value.every((block) => blockText(block)?.trim() === "");
  return value === undefined || value === null || (isObject(value) && Object.keys(value).length === 0);
}

/** What the data of a result has to show: its output or, where that is empty, the error that came with it. */
export function resultValue({ result, error, message }: JsonObject): Json | undefined {
  const errorMessage = isObject(error) ? error.message : undefined;
  return [result, errorMessage, error || undefined, message].find((value) => !isBlank(value)) ?? result;
}

export const resultText = (data: JsonObject): string => contentText(resultValue(data));

/** A slice of a string keeps the whole string in memory. Joining it to another copies it out. */
export const detached = (text: string): string => ` ${text}`.slice(1);

/** The start of a text, on one line, to keep after the event is gone. */
export function excerpt(text: string): string {
  return detached(preview(text, limits.summaryCharsMax));
}

/** A copy of the first `budget.left` values. Its JSON starts as the whole one's does, for at least as many characters. */
function leadingValues(value: Json, budget: { left: number }): Json {
  budget.left--;
  if (!Array.isArray(value) && !isObject(value)) return value;
  const kept: [number | string, Json][] = [];
  for (const [name, item] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    if (budget.left <= 0) break;
    if (item !== undefined) kept.push([name, leadingValues(item, budget)]);
  }
  return Array.isArray(value) ? kept.map(([, item]) => item) : Object.fromEntries(kept);
}

/** The excerpt of `resultText`, which does not write out megabytes of JSON to keep one line of them. */
export function resultExcerpt(data: JsonObject): string {
  const value = resultValue(data) ?? null;
  if (isBlockList(value)) return excerpt(contentText(value));
  return excerpt(valueText(leadingValues(value, { left: limits.summaryCharsMax + 1 })));
}

export function optionalExcerpt(value: Json | undefined): string | null {
  return excerpt(valueText(value)) || null;
}
