import { visible } from "../base/text.ts";

/** Markup. Only `html` makes it, so any other text is escaped on its way into a page. */
class Markup {
  constructor(readonly text: string) {}
}

export type Html = Markup;
type Content = Markup | string | false | undefined | readonly Content[];

function markupOf(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (typeof content === "string")
    return visible(content).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
  return content ? content.map(markupOf).join("") : "";
}

/** A template whose values stay text. `false` and `undefined` leave nothing. */
export const html = (parts: TemplateStringsArray, ...values: Content[]): Html =>
  new Markup(parts.map((part, at) => part + markupOf(values[at])).join(""));
