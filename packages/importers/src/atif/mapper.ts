import { asArray, asCount, asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import { CopiedHistory } from "../copied-history.ts";
import type { Context, Format, Sink } from "../format.ts";
import { digest, eventIdOf, sessionIdOf } from "../ids.ts";
import { decodeArguments, messageData, resultOf, Transcript } from "../transcript.ts";
import { resultStatus, usageData } from "./extras.ts";

const isTrajectory = (value: JsonObject): boolean =>
  /^ATIF-v/i.test(asString(value.schema_version) ?? "") && Array.isArray(value.steps);

/** Harbor's Agent Trajectory Interchange Format: one JSON document for each trajectory. */
export const atif: Format = {
  name: "ATIF",
  recognizes: isTrajectory,
  open: (_opening, context, sink) => ({
    read({ line, value }) {
      if (isTrajectory(value)) readDocument(value, line, context, sink);
      else sink({ kind: "damage", line, message: "is not an ATIF trajectory" });
    },
  }),
};

const sourceSynonyms = new Map([
  ["assistant", "agent"],
  ["human", "user"],
]);

function stepOf(entry: Json): JsonObject {
  const step = asObject(entry);
  const source = asString(step.source)?.trim().toLowerCase();
  return { ...step, source: sourceSynonyms.get(source ?? "") ?? source ?? step.source };
}

function readDocument(root: JsonObject, line: number, context: Context, sink: Sink): void {
  const steps = asArray(root.steps).map(stepOf);
  const name = nameOf(root, steps);
  const transcript = new Transcript(context.session ?? sessionIdOf(name), sink);
  const agent = asObject(root.agent);
  transcript.at(line, steps.find((step) => step.timestamp && !step.is_copied_context)?.timestamp);
  transcript.add("created", "session.created", {
    config: { agent: agent.name, agentVersion: agent.version, runId: root.session_id },
  });
  readTrajectory(root, { transcript, line, name });
}

/** Documents of one run share `session_id`, so without `trajectory_id` the opening steps tell them apart. */
function nameOf(root: JsonObject, steps: JsonObject[]): string {
  const [run, own] = [asString(root.session_id), asString(root.trajectory_id)];
  if (own) return run && run !== own ? `${run}.${own}` : own;
  const first = steps.findIndex((step) => step.source !== "system" && !step.is_copied_context);
  const opening = steps.slice(0, Math.max(first, 0) + 1).map((step) => [step.timestamp, step.message]);
  return `${run ?? "atif"}-${digest([asObject(root.agent).name, opening]).slice(0, 12)}`;
}

interface Scope {
  transcript: Transcript;
  line: number;
  /** Tells this trajectory's steps from those of others in the session. */
  name: string;
  /** Set within an embedded subagent, whose work is part of the document's session. */
  subagent?: string;
}

function readTrajectory(trajectory: JsonObject, scope: Scope): void {
  const { transcript, line, subagent } = scope;
  const { steps, subagent_trajectories, agent, schema_version, session_id, trajectory_id, ...rest } =
    trajectory;
  transcript.keep("agent", { agent, schema_version, session_id, trajectory_id }, { subagent });
  const copied = new CopiedHistory();
  for (const [index, entry] of asArray(steps).entries()) {
    const step = stepOf(entry);
    const model = step.model_name ?? asObject(agent).model_name;
    const key = digest([scope.name, step.step_id ?? index + 1]);
    if (!step.is_copied_context) transcript.at(line, step.timestamp);
    if (index === 0 && step.source === "system" && !subagent)
      transcript.configure({ system: messageData(step.message).content });
    if (step.is_copied_context) {
      readStep(step, key, { ...scope, transcript: copied });
      copied.storeIn(transcript, entry);
    } else {
      if (step.source === "agent" && !subagent) transcript.configure({ model });
      readStep({ ...step, model_name: model }, key, scope);
    }
  }
  for (const [index, entry] of asArray(subagent_trajectories).entries()) {
    const child = asObject(entry);
    const childName = asString(child.trajectory_id) ?? `subagent-${index + 1}`;
    readTrajectory(child, { ...scope, name: `${scope.name}/${childName}`, subagent: childName });
  }
  if (Object.keys(rest).length > 0) transcript.keep("summary", rest, { subagent });
}

function readStep(step: JsonObject, key: string, scope: Scope): void {
  const { transcript, subagent } = scope;
  if (step.source === "agent") readAgentStep(step, key, scope);
  else if (step.source === "user" && !subagent) {
    transcript.add(eventIdOf("message", key), "user.message", messageData(step.message));
    if (step.observation || step.extra)
      transcript.keep("step", { observation: step.observation, extra: step.extra });
  } else {
    if (step.source !== "user" && step.source !== "system") {
      transcript.damage("has a step whose source is not user, agent or system; it is kept, but not counted");
    }
    const { boundary } = asObject(asObject(step.extra).context_management);
    if (boundary === "replace") {
      const messages = resultsOf(step).map(({ content }) => ({
        role: "user",
        content: messageData(content).content,
      }));
      transcript.keep("compaction", step, { messages, subagent });
    } else transcript.keep(step.source === "user" ? "subagent_prompt" : "system", step, { subagent });
  }
  // A system step has metrics when it stands for a request of its own, such as a summary.
  if (step.metrics || (step.extra && step.source === "agent")) {
    transcript.add(eventIdOf("step", key), "custom", {
      ...(step.metrics ? usageData(step.metrics, asCount(step.llm_call_count)) : { name: "step" }),
      model: step.model_name,
      extra: step.extra,
      subagent,
    });
  }
}

const resultsOf = (step: JsonObject): JsonObject[] =>
  asArray(asObject(step.observation).results).map(asObject);

function readAgentStep(step: JsonObject, key: string, { transcript, subagent }: Scope): void {
  if (step.reasoning_content) {
    transcript.add(eventIdOf("thinking", key), "agent.thinking", {
      content: step.reasoning_content,
      subagent,
    });
  }
  if (step.message) {
    transcript.add(eventIdOf("message", key), "agent.message", { ...messageData(step.message), subagent });
  }
  const callIds = asArray(step.tool_calls).map((entry, index) => {
    const call = asObject(entry);
    const callId = asString(call.tool_call_id) ?? `${key}-${index}`;
    const tool = asString(call.function_name) ?? "unknown";
    transcript.call(callId, tool, decodeArguments(call.arguments), { extra: call.extra, subagent });
    return callId;
  });
  const results = resultsOf(step);
  for (const [index, result] of results.entries()) {
    const inOrder = results.length === callIds.length ? callIds[index] : undefined;
    const callId = asString(result.source_call_id) ?? inOrder;
    const { content, subagent_trajectory_ref: subagents, extra } = result;
    // Stored ids are hashes of this object, so it must stay the same whatever the status is found to be.
    const data = { status: "success", result: resultOf(content), subagents, extra, subagent };
    transcript.result(
      callId,
      { ...data, status: resultStatus(result, callId, step, results.length === 1) },
      data,
    );
  }
}
