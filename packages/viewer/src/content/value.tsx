import type { Json } from "@trajectory/core";
import type { VNode } from "preact";
import { Fold, Output, unfoldChars } from "./fold.tsx";
import { Markdown, Typed } from "./markdown.tsx";
import { readable } from "./readable.ts";
import { indentJson } from "./record.ts";
import { Text } from "./text.tsx";

const imagesMax = 12;

/** Indenting would multiply the size of what is both large and deeply nested, so that is left as it is. */
function JsonText({ text }: { text: string }): VNode {
  return <Output text={text.length > unfoldChars ? text : indentJson(text)} />;
}

interface ValueProps {
  value: Json | undefined;
  /** How words are set. Without it they are a program's output. */
  prose?: "typed" | "markdown";
}

export function Value({ value, prose }: ValueProps): VNode {
  const { text: whole, words, images } = readable(value);
  const text = words && images.length > 0 ? whole.replace(/^\[image\]$/gm, "") : whole;
  const asProse = (
    <Fold text={text.trimEnd()} room={2}>
      {(shown) => (prose === "typed" ? <Typed text={shown} /> : <Markdown text={shown} />)}
    </Fold>
  );
  return (
    <>
      {text.trim() && (!words ? <JsonText text={text} /> : prose ? asProse : <Output text={text} />)}
      {images.slice(0, imagesMax).map((url, index) => (
        <img key={index} class="attachment" src={url} alt={`Attachment ${index + 1} of ${images.length}`} />
      ))}
      {images.length > imagesMax && <p class="muted">The other images are in the record.</p>}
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
