import * as z from "zod";
import type { ToolCall, ToolSchema } from "../chat/messages.ts";
import { messageOf } from "../errors.ts";
import type { Tool, ToolContext, ToolResult } from "../tools/tool.ts";
import { FatalToolError } from "../tools/tool.ts";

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

/** Checks a call, whatever its source, and runs it. A failure is a result like any other. */
export async function runCall(
  call: ToolCall,
  tools: readonly Tool[],
  context: ToolContext,
): Promise<CallOutcome> {
  const tool = tools.find(({ name }) => name === call.name);
  if (!tool)
    return failure(`There is no tool "${call.name}". Use ${tools.map(({ name }) => name).join(", ")}.`);

  const input = tool.parameters.safeParse(call.arguments);
  if (!input.success) return failure(`${explain(input.error)}. Call it as ${signature(tool)}.`);

  try {
    return await tool.run(input.data, context);
  } catch (error) {
    return { ...failure(messageOf(error)), fatal: error instanceof FatalToolError };
  }
}

function failure(text: string): ToolResult {
  return { text, failed: true };
}

function explain({ issues }: z.ZodError): string {
  return issues.map(({ path, message }) => [...path.map(String), message].join(": ")).join("; ");
}

function signature(tool: Tool): string {
  const { properties, required = [] } = describeTool(tool).parameters;
  const names = Object.keys(properties).map((name) => (required.includes(name) ? name : `${name}?`));
  return `${tool.name}(${names.join(", ")})`;
}
