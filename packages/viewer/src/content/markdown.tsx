import type { Token } from "markdown-it";
import { type ComponentChild, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { isImageUrl } from "./images.ts";
import { markdownTokens } from "./markdown-tokens.ts";
import { Text } from "./text.tsx";

const markdownDepthMax = 24;

/** An element for an opening token. Only its tag is used, and that is the parser's, never the author's. */
function container(token: Token, children: ComponentChild[]): ComponentChild {
  if (token.hidden) return children;
  // An agent's headings are not made real ones, so that they stay out of the page's own structure.
  if (token.type === "heading_open") return <p class={`heading ${token.tag}`}>{children}</p>;
  // An item keeps the marker that was typed: `+` and `-` may be a diff's, and numbers need not be in order.
  if (token.tag === "li")
    return <li style={{ listStyleType: `"${token.info}${token.markup} "` }}>{children}</li>;
  return h(token.tag, null, children);
}

function Address({ url }: { url: string }): VNode {
  return (
    <span class="muted">
      {" "}
      (<Text>{url}</Text>)
    </span>
  );
}

function leaf(token: Token): ComponentChild {
  const text = <Text>{token.content.replace(/\n$/, "")}</Text>;
  switch (token.type) {
    case "inline":
      return elementsOf(token.children ?? []);
    case "code_inline":
      return <code>{text}</code>;
    case "fence":
    case "code_block":
      return (
        <pre class="output">
          {token.info && (
            <span class="language">
              <Text>{token.info}</Text>
            </span>
          )}
          {text}
        </pre>
      );
    case "softbreak":
    case "hardbreak":
      return <br />;
    case "hr":
      return <hr />;
    case "image": {
      const url = String(token.attrGet("src"));
      if (isImageUrl(url)) return <img src={url} alt={token.content} />;
      return ["[image] ", text, <Address key="address" url={url} />];
    }
    default:
      return text;
  }
}

function elementsOf(tokens: Token[]): ComponentChild[] {
  const open: { token: Token; siblings: ComponentChild[] }[] = [];
  let children: ComponentChild[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) {
      open.push({ token, siblings: children });
      children = [];
      continue;
    }
    const parent = token.nesting === -1 ? open.pop() : undefined;
    if (parent) {
      // Thousands of nested elements would overflow the stack when they are drawn.
      if (open.length < markdownDepthMax) parent.siblings.push(container(parent.token, children));
      else parent.siblings.push(...children);
      children = parent.siblings;
    } else children.push(leaf(token));
  }
  return children;
}

export function Typed({ text }: { text: string }): VNode {
  return (
    <div class="typed">
      <Text>{text}</Text>
    </div>
  );
}

export function Markdown({ text }: { text: string }): VNode {
  return useMemo(() => {
    // The parser would put U+FFFD in a NUL's place, and hide which character it was.
    const tokens = markdownTokens(text.replaceAll("\0", "\\u0000"));
    return <div class="markdown">{tokens ? elementsOf(tokens) : <Typed text={text} />}</div>;
  }, [text]);
}
