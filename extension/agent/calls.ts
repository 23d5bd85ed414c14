import * as z from "zod";
import type { ToolCall, ToolSchema } from "../chat/messages.ts";
import { cut } from "../edits/listing.ts";
import { messageOf } from "../errors.ts";
import type { Tool, ToolContext, ToolResult } from "../tools/tool.ts";
import { FatalToolError } from "../tools/tool.ts";
import type { Turn } from "./turn.ts";

export const STOPPED = "Not run: the turn was stopped.";
const LONGEST_QUOTE = 300;
/** What models that write JSON wrap their parameters in by mistake. */
const WRAPPERS = ["arguments", "parameters", "input"];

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

export interface CallOutcome extends ToolResult {
  /** The turn cannot go on. */
  readonly fatal?: boolean;
}

/** Checks a call, whatever its source, has it approved, and runs it. A failure is a result like any other. */
export async function runCall(call: ToolCall, turn: Turn, context: ToolContext): Promise<CallOutcome> {
  const tool = turn.tools.find(({ name }) => name === call.name);
  if (!tool) {
    const names = turn.tools.map(({ name }) => name).join(", ");
    return failure(`There is no tool "${cut(call.name, LONGEST_QUOTE)}" here. Use ${names}.`);
  }
  const input = tool.parameters.safeParse(call.arguments, { error: sayMissing });
  if (!input.success) return failure(howToCall(tool, call, input.error));

  try {
    const pass = await turn.gate.open(tool.effect, tool.subject?.(input.data) ?? "", turn.askAbout(call.id));
    const admit = async (given: string) => {
      const place = await pass.admit(given);
      if (tool.effect === "edit") turn.changedFiles.excuse(place.path);
      return place;
    };
    const showOutput = (text: string) => turn.emit({ type: "output", callId: call.id, text });
    if (tool.effect === "command") await turn.changedFiles.watch();
    return await tool.run(input.data, { ...context, ...pass, admit, showOutput });
  } catch (error) {
    if (error === context.signal.reason) return failure(STOPPED);
    return { ...failure(messageOf(error)), fatal: error instanceof FatalToolError };
  } finally {
    if (context.jobs.running.length === 0) await turn.changedFiles.settle();
  }
}

function failure(text: string): ToolResult {
  return { text, failed: true };
}

function sayMissing({ input }: z.core.$ZodRawIssue): string | undefined {
  return input === undefined ? "missing" : undefined;
}

function howToCall(tool: Tool, call: ToolCall, { issues }: z.ZodError): string {
  const { properties, required = [] } = describeTool(tool).parameters;
  const names = Object.keys(properties);
  const wrapper = WRAPPERS.find((name) => name in call.arguments);
  if (wrapper) {
    const shape = (required.length > 0 ? required : names).map((name) => `"${name}": …`).join(", ");
    return `Do not nest the parameters under "${wrapper}". Give them directly: {${shape}}`;
  }
  const faults = issues.map(({ path, message }) => [...path.map(String), message].join(": ")).join("; ");
  const signature = names.map((name) => (required.includes(name) ? name : `${name}?`)).join(", ");
  return `${cut(faults, LONGEST_QUOTE)}. Call it as ${tool.name}(${signature}).`;
}
