import { asString, isObject, type Json, type JsonObject } from "@trajectory/core";

/** SVG is left out: it is a document, which can hold script once it is opened or saved. */
const rasterUrl = /^data:image\/(?:png|jpeg|gif|webp);base64,/i;

export function isImageUrl(url: string): boolean {
  return rasterUrl.test(url);
}

/** The image that a content block carries within itself, in Anthropic's, OpenAI's or MCP's shape. */
function imageOf(block: JsonObject): string | undefined {
  const mediaType = asString(block.media_type ?? block.mimeType ?? block.mediaType ?? block.mime_type);
  const base64 = asString(block.data ?? block.base64);
  const url =
    mediaType && base64 ? `data:${mediaType};base64,${base64}` : asString(block.url ?? block.image_url);
  return url && isImageUrl(url) ? url : undefined;
}

/** The images anywhere in a value, as `data:` URLs. One that is only named by an address is never fetched. */
export function imagesIn(whole: Json | undefined): string[] {
  // One list is filled, because a list for each of a large value's members would stall the page.
  const images: string[] = [];
  const visit = (value: Json | undefined): void => {
    if (Array.isArray(value)) value.forEach(visit);
    else if (isObject(value)) {
      const image = imageOf(value);
      if (image) images.push(image);
      else for (const name in value) visit(value[name]);
    } else if (typeof value === "string" && isImageUrl(value)) images.push(value);
  };
  visit(whole);
  return images;
}

/** The value with a word in place of each image. */
export function withoutImages(value: Json | undefined): Json {
  if (typeof value === "string") return isImageUrl(value) ? "[image]" : value;
  if (Array.isArray(value)) return value.map(withoutImages);
  if (!isObject(value)) return value ?? null;
  if (imageOf(value)) return { ...(value.type !== undefined && { type: value.type }), data: "[image]" };
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, withoutImages(item)]));
}
