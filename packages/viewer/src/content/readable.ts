import { isObject, type Json } from "@trajectory/core";
import { contentText, valueText } from "@trajectory/core/session";
import { imagesIn, withoutImages } from "./images.ts";

/** A message, a result or params, whatever its shape, split into what can be read and what can be looked at. */
export interface Readable {
  text: string;
  /** The text is the value's own words. Otherwise it is its JSON, minified. */
  words: boolean;
  images: string[];
}

// Answers are cached, because a row's summary, its body and a search all read a value that may be megabytes.
const known = new WeakMap<object, Readable>();

function read(value: Json | undefined): Readable {
  const images = imagesIn(value);
  const rest = images.length > 0 ? withoutImages(value) : value;
  const text = contentText(rest);
  const blocks = Array.isArray(rest) && isObject(rest[0]) && "type" in rest[0] && text !== valueText(rest);
  return { text, words: blocks || !(Array.isArray(rest) || isObject(rest)), images };
}

export function readable(value: Json | undefined): Readable {
  if (typeof value !== "object" || value === null) return read(value);
  const found = known.get(value) ?? read(value);
  known.set(value, found);
  return found;
}
