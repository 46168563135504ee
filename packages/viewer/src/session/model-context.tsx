import { formatCount, plural } from "@trajectory/core";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useAnswer } from "../api/answer.ts";
import { saveLink } from "../api/http.ts";
import type { ReadEvent } from "../api/shapes.ts";
import { Output } from "../content/fold.tsx";
import { Text } from "../content/text.tsx";
import { Button } from "../ui/controls.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Loaded } from "../ui/states.tsx";
import { useSessionScope } from "./context.ts";
import { readWhole } from "./overview.ts";

interface Message {
  role: string;
  content: string | null;
  tool_calls?: { function: { name: string; arguments: string } }[];
}

const messagesAtFirst = 30;

/** Whether a model wrote an event in the session's own conversation. A subagent's inside it has another. */
export function isModelOutput({ type, data }: ReadEvent): boolean {
  return (type.startsWith("agent.") || type === "tool.call") && data.subagent === undefined;
}

/** The context at an event ends with the answer that the event is part of, which the model had not seen. */
function beforeAnswer(messages: Message[], { type }: ReadEvent): Message[] {
  const answer = messages.findLastIndex(({ role }) => role === "assistant");
  const included = answer >= 0 && (type === "tool.call" || answer === messages.length - 1);
  return included ? messages.slice(0, answer) : messages;
}

function Messages({ messages }: { messages: Message[] }): VNode {
  const [count, setCount] = useState(messagesAtFirst);
  const earlier = Math.max(0, messages.length - count);
  return (
    <>
      <p class="muted">
        {plural(messages.length, "message")}, rebuilt from the log. Tool definitions, and anything else that
        the agent did not record, are not here.
      </p>
      {earlier > 0 && (
        <Button onClick={() => setCount(count * 2)}>Show earlier ones ({formatCount(earlier)})</Button>
      )}
      <ol class="stack seen">
        {messages.slice(earlier).map(({ role, content, tool_calls = [] }, at) => (
          <li key={earlier + at}>
            <b>
              <Text>{role}</Text>
            </b>
            <Output
              text={[
                content ?? [],
                tool_calls.map((call) => `${call.function.name} ${call.function.arguments}`),
              ]
                .flat()
                .join("\n")}
            />
          </li>
        ))}
      </ol>
    </>
  );
}

export function ModelContextDialog({ event, onClose }: { event: ReadEvent; onClose(): void }): VNode {
  const { id } = useSessionScope().session;
  const context = useAnswer(
    (signal) => readWhole<{ messages: Message[] }>(id, "/context", { at: event.id }, signal),
    [id, event.id],
  );
  return (
    <Dialog title="What the model saw" onClose={onClose}>
      <div class="stack">
        <Loaded answer={context}>
          {(value) =>
            "location" in value ? (
              <Button icon="download" onClick={() => saveLink(value.location)}>
                Too large to show: download it
              </Button>
            ) : (
              <Messages messages={beforeAnswer(value.messages, event)} />
            )
          }
        </Loaded>
      </div>
    </Dialog>
  );
}
