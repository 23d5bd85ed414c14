// Runs the calls of one reply. Each gets a result, whether it ran or not.
import * as z from "zod";
import type { ToolCall, ToolSchema } from "../dialects/messages.ts";
import { callSignature } from "../dialects/repetition.ts";
import { cut } from "../edits/listing.ts";
import { FatalToolError, messageOf } from "../base/errors.ts";
import { howToResend } from "../tools/editing/results.ts";
import { withSuggestedName } from "../tools/files/similar-paths.ts";
import type { Tool, ToolContext, ToolResult } from "../tools/tool.ts";
import { argumentsAsMeant, toolNamed } from "./arguments.ts";
import type { Attempt } from "./loop-detector.ts";
import { MEANT_TO_REPEAT } from "./loop-detector.ts";
import type { Turn } from "./turn.ts";
import { nextRequest } from "./turn.ts";

const STOPPED = "Not run: the turn was stopped.";
const DUPLICATE = "Not run: this reply already made the same call.";
const SKIPPED = "Not run, because an earlier change of this reply failed.";
const LONGEST_QUOTE = 300;
/** While a slower call runs, the model reads the results before it. Quicker ones are cheaper to read together. */
const SLOW_CALL_MS = 100;

interface Outcome extends ToolResult {
  /** The tool got as far as giving a result of its own. */
  readonly hasRun?: boolean;
  /** The turn cannot go on. */
  readonly fatal?: boolean;
}

export interface MadeCall extends Attempt {
  /** It was an edit, a write, a move or the like. */
  readonly isChange: boolean;
  readonly result: ToolResult;
}

/** How a tool is described to the model: names, types and choices. Bounds would only cost tokens. */
export function describeTool({ name, description, parameters }: Tool): ToolSchema {
  const { properties = {}, required } = z.toJSONSchema(parameters, { io: "input" });
  const brief = Object.entries(properties).map(([key, property]) => {
    const facts = Object.entries(property).filter(([fact]) => ["type", "enum", "description"].includes(fact));
    return [key, Object.fromEntries(facts)] as const;
  });
  return {
    name,
    description,
    parameters: { type: "object", properties: Object.fromEntries(brief), ...(required && { required }) },
  };
}

/** The later calls of a reply rely on its earlier changes, so once one of those fails, only reads go on. */
export async function runCalls(
  turn: Turn,
  calls: readonly ToolCall[],
  context: ToolContext,
): Promise<MadeCall[]> {
  const made: MadeCall[] = [];
  /** The calls since the last one that may have changed something, which would give the same results again. */
  let current = new Set<string>();
  let hasFailedChange = false;
  let fatality: string | undefined;
  for (const [index, call] of calls.entries()) {
    const tool = toolNamed(call.name, turn.tools);
    // An unknown tool may have been meant to change something.
    const effect = tool?.effect ?? "edit";
    const acts = effect === "edit" || effect === "command";
    const nextInputs = () => (tool ? leadingInputs(calls.slice(index + 1), tool, turn.tools) : []);

    let outcome: Outcome;
    if (context.signal.aborted || fatality) outcome = failure(STOPPED);
    else if (current.has(callSignature(call)) && !MEANT_TO_REPEAT.includes(call.name))
      outcome = { ...failure(DUPLICATE), isRedundant: true };
    else if (acts && hasFailedChange) outcome = await skip(call, tool, turn, context);
    else outcome = await runWatched(call, tool, turn, { ...context, nextInputs }, index > 0);
    if (acts && !outcome.isRedundant) current = new Set();
    current.add(callSignature(call));

    const { fatal, hasRun = false, isRedundant, failed = false, ...journalled } = outcome;
    await turn.record({ role: "tool", callId: call.id, failed, ...journalled });
    context.snapshots.record(outcome);
    if (fatal) fatality = outcome.text;
    if (effect === "edit" && failed && !isRedundant) hasFailedChange = true;
    const wasRefused = failed && !(effect === "command" && hasRun);
    made.push({ call, text: outcome.text, wasRefused, isChange: tool?.effect === "edit", result: outcome });
  }
  if (fatality) throw new Error(fatality);
  return made;
}

async function runWatched(
  call: ToolCall,
  tool: Tool | undefined,
  turn: Turn,
  context: ToolContext,
  hasResultsBefore: boolean,
) {
  turn.emit({ type: "running", callId: call.id });
  const readAhead = setTimeout(() => {
    if (hasResultsBefore) turn.model.prefetch(nextRequest(turn));
  }, SLOW_CALL_MS);
  return runCall(call, tool, turn, context).finally(() => clearTimeout(readAhead));
}

/** Checks a call, whatever its source, has it approved, and runs it. A failure is a result like any other. */
async function runCall(
  call: ToolCall,
  tool: Tool | undefined,
  turn: Turn,
  context: ToolContext,
): Promise<Outcome> {
  if (!tool) {
    const names = turn.tools.map(({ name }) => name).join(", ");
    return failure(`There is no tool "${cut(call.name, LONGEST_QUOTE)}" here. Use ${names}.`);
  }
  const input = inputOf(call, tool);
  if (!input.success) return failure(howToCall(tool, input.error));

  try {
    const pass = await turn.checker.authorize(
      tool.effect,
      tool.subject?.(input.data) ?? "",
      turn.askAbout(call.id),
    );
    const authorizePath = async (given: string) => {
      const place = await pass.authorizePath(given);
      if (tool.effect === "edit") turn.changedFiles.excuse(place.path);
      return place;
    };
    const showOutput = (text: string) => turn.emit({ type: "output", callId: call.id, text });
    if (tool.effect === "command") await turn.changedFiles.watch();
    const result = await tool.run(input.data, { ...context, ...pass, authorizePath, showOutput });
    return { ...(await withSuggestedName(result, input.data.path, context)), hasRun: true };
  } catch (error) {
    if (error === context.signal.reason) return failure(STOPPED);
    if (error instanceof FatalToolError) return { ...failure(messageOf(error)), fatal: true };
    return await withSuggestedName(failure(messageOf(error)), input.data.path, context);
  } finally {
    if (context.jobs.running.length === 0) await turn.changedFiles.settle();
  }
}

async function skip(
  call: ToolCall,
  tool: Tool | undefined,
  turn: Turn,
  context: ToolContext,
): Promise<Outcome> {
  const input = tool && inputOf(call, tool).data;
  try {
    const held = input && (await tool.hold?.(input, context));
    const resend = howToResend(turn.session.header.editMode);
    if (held) return { ...failure(`${SKIPPED} It is held: once that is mended, ${resend}.`), held };
  } catch {
    // Whatever is wrong with the call will show when it is sent again.
  }
  return failure(`${SKIPPED} Once that is mended, send it again.`);
}

/** The arguments of the first calls, for as long as they are of this tool. */
function leadingInputs(calls: readonly ToolCall[], tool: Tool, tools: readonly Tool[]): unknown[] {
  const other = calls.findIndex(({ name }) => toolNamed(name, tools) !== tool);
  return calls.slice(0, other < 0 ? undefined : other).map((call) => inputOf(call, tool).data);
}

function inputOf(call: ToolCall, tool: Tool) {
  const error = ({ input }: z.core.$ZodRawIssue) => (input === undefined ? "missing" : undefined);
  return tool.parameters.safeParse(argumentsAsMeant(call.arguments, tool, describeTool(tool)), { error });
}

function failure(text: string): ToolResult {
  return { text, failed: true };
}

function howToCall(tool: Tool, { issues }: z.ZodError): string {
  const { properties, required = [] } = describeTool(tool).parameters;
  const faults = issues.map(({ path, message }) => [...path.map(String), message].join(": ")).join("; ");
  const signature = Object.keys(properties).map((name) => (required.includes(name) ? name : `${name}?`));
  return `${cut(faults, LONGEST_QUOTE)}. Call it as ${tool.name}(${signature.join(", ")}).`;
}
