import { stringifyJson } from "../base/json/exact.ts";
import { asString, isObject, type Json } from "../base/json/value.ts";

/** A string as it is, nothing as nothing, and any other value as JSON. */
export function valueText(value: Json | undefined): string {
  if (value === undefined || value === null) return "";
  return typeof value === "string" ? value : stringifyJson(value);
}

const mediaTypes = new Set(["image", "image_url", "input_image", "audio", "input_audio", "document", "file"]);

/** What a message or a result says. A list of content blocks gives its text, and names its media. */
export function contentText(content: Json | undefined): string {
  if (!Array.isArray(content) || content.length === 0) return valueText(content);
  const texts = content.map(blockText);
  return texts.includes(undefined) ? valueText(content) : texts.join("\n");
}

function blockText(block: Json): string | undefined {
  if (!isObject(block) || typeof block.type !== "string") return undefined;
  if (block.type.endsWith("text")) return asString(block.text);
  // A file listing has entries of type "file" too; only a block that carries a payload is media.
  const carries = "source" in block || "data" in block || block.type in block || "image_url" in block;
  return mediaTypes.has(block.type) && carries ? `[${block.type}]` : undefined;
}
