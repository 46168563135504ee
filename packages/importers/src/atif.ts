import { asArray, asCount, asObject, asString, type Json, type JsonObject } from "@trajectory/core";
import type { Context, Format, Sink } from "./format.ts";
import { digest, eventIdOf, sessionIdOf } from "./ids.ts";
import { decodeArguments, messageData, resultOf, Transcript } from "./transcript.ts";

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

function stepOf(entry: Json): JsonObject {
  const step = asObject(entry);
  return { ...step, source: asString(step.source)?.trim().toLowerCase() ?? step.source };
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
  for (const [index, entry] of asArray(steps).entries()) {
    const step = stepOf(entry);
    if (step.is_copied_context) transcript.keepInherited(entry);
    else {
      transcript.at(line, step.timestamp);
      const model = step.model_name ?? asObject(agent).model_name;
      if (step.source === "agent" && !subagent) transcript.configure({ model });
      readStep({ ...step, model_name: model }, digest([scope.name, step.step_id ?? index + 1]), scope);
    }
  }
  for (const [index, entry] of asArray(subagent_trajectories).entries()) {
    const child = asObject(entry);
    const childName = asString(child.trajectory_id) ?? `subagent-${index + 1}`;
    readTrajectory(child, { ...scope, name: `${scope.name}/${childName}`, subagent: childName });
  }
  if (Object.keys(rest).length > 0) transcript.keep("summary", rest, { subagent });
}

function readStep(step: JsonObject, key: string, { transcript, subagent }: Scope): void {
  if (step.source === "user" && !subagent) {
    transcript.add(eventIdOf("message", key), "user.message", messageData(step.message));
    if (step.observation || step.extra)
      transcript.keep("step", { observation: step.observation, extra: step.extra });
    return;
  }
  if (step.source !== "agent") {
    if (step.source !== "user" && step.source !== "system") {
      transcript.damage("has a step whose source is not user, agent or system; it is kept, but not counted");
    }
    transcript.keep(step.source === "user" ? "subagent_prompt" : "system", step, { subagent });
    return;
  }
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
  const results = asArray(asObject(step.observation).results).map(asObject);
  for (const [index, result] of results.entries()) {
    const inOrder = results.length === callIds.length ? callIds[index] : undefined;
    // The format has no way to say that a call failed.
    transcript.result(asString(result.source_call_id) ?? inOrder, {
      status: "success",
      result: resultOf(result.content),
      subagents: result.subagent_trajectory_ref,
      extra: result.extra,
      subagent,
    });
  }
  if (step.metrics || step.extra) {
    transcript.add(eventIdOf("step", key), "custom", {
      ...metricsData(step.metrics),
      model: step.model_name,
      extra: step.extra,
      subagent,
    });
  }
}

function metricsData(value: Json | undefined): JsonObject {
  if (!value) return { name: "step" };
  // Token ids and log probabilities spell the text again, at several times its size.
  const { prompt_token_ids, completion_token_ids, logprobs, ...metrics } = asObject(value);
  const usage = {
    input_tokens: asCount(metrics.prompt_tokens),
    cache_read_tokens: asCount(metrics.cached_tokens),
    output_tokens: asCount(metrics.completion_tokens),
  };
  return { name: "usage", usage, metrics };
}
