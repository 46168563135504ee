import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { stringifyJson } from "../../../core/src/json/exact.ts";
import type { Json } from "../../../core/src/json/value.ts";
import { contentText, valueText } from "../../../core/src/render/content.ts";
import { viewerLimits } from "../limits.ts";
import { Fold, Output } from "./fold.tsx";
import { imagesIn, withoutImages } from "./images.ts";
import { Markdown } from "./markdown.tsx";
import { Text } from "./text.tsx";

/** A message, a result or params, whatever its shape: its words, or failing that its JSON, then its images. */
export function Value({ value, prose }: { value: Json | undefined; prose?: boolean }): VNode {
  const { text, words, images } = useMemo(() => {
    const images = imagesIn(value);
    const rest = images.length > 0 ? withoutImages(value) : value;
    const text = contentText(rest);
    const words = typeof rest !== "object" || rest === null || text !== valueText(rest);
    if (words) return { text: images.length > 0 ? text.replace(/^\[image\]$/gm, "") : text, words, images };
    // Indenting would multiply the size of what is both large and deeply nested.
    return { text: text.length > viewerLimits.unfoldChars ? text : stringifyJson(rest, 2), words, images };
  }, [value]);
  const asProse = (
    <Fold text={text.trimEnd()} room={2}>
      {(shown) => <Markdown text={shown} />}
    </Fold>
  );
  return (
    <>
      {text.trim() && (prose && words ? asProse : <Output text={text} />)}
      {images.slice(0, viewerLimits.imagesMax).map((url, index) => (
        <img key={index} class="attachment" src={url} alt={`Attachment ${index + 1} of ${images.length}`} />
      ))}
      {images.length > viewerLimits.imagesMax && <p class="muted">The other images are in the record.</p>}
    </>
  );
}

function lineClass(line: string): string | undefined {
  if (/^(?:@@|\*\*\* |diff --git )/.test(line)) return "hunk";
  return line.startsWith("+") ? "added" : line.startsWith("-") ? "removed" : undefined;
}

export function Diff({ text }: { text: string }): VNode {
  return (
    <Fold text={text}>
      {(shown) => (
        <pre class="output diff">
          {shown.split("\n").map((line, index) => (
            <span key={index} class={lineClass(line)}>
              <Text>{line || " "}</Text>
            </span>
          ))}
        </pre>
      )}
    </Fold>
  );
}
