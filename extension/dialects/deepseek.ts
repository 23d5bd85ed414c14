import type { ToolSchema } from "./messages.ts";
import type { Dialect, Input, Markup, TextPart } from "./dialect.ts";
import { plain, trusted } from "./dialect.ts";
import { functionJson, pythonJson, resultText, spokenText } from "./text.ts";

const DSML = "｜DSML｜";

const markup: Markup = {
  lead: () => "\n\n",
  open: `<${DSML}tool_calls>\n`,
  separator: "",
  close: `</${DSML}tool_calls>`,
  openCall: (name) => `<${DSML}invoke name="${name}">\n`,
  closeCall: (argumentCount) => `${argumentCount === 0 ? "\n" : ""}</${DSML}invoke>\n`,
  openArgument: (name, isString) => `<${DSML}parameter name="${name}" string="${String(isString)}">`,
  closeArgument: () => `</${DSML}parameter>\n`,
  quoting: "control-token",
};

// The model was trained on exactly this wording.
const TOOLS_HEADER = `## Tools

You have access to a set of tools to help answer the user's question. You can invoke tools by writing a "<${DSML}tool_calls>" block like the following:

<${DSML}tool_calls>
<${DSML}invoke name="$TOOL_NAME">
<${DSML}parameter name="$PARAMETER_NAME" string="true|false">$PARAMETER_VALUE</${DSML}parameter>
...
</${DSML}invoke>
<${DSML}invoke name="$TOOL_NAME2">
...
</${DSML}invoke>
</${DSML}tool_calls>

String parameters should be specified as is and set \`string="true"\`. For all other types (numbers, booleans, arrays, objects), pass the value in JSON format and set \`string="false"\`.

If thinking_mode is enabled (triggered by <think>), you MUST output your complete reasoning inside <think>...</think> BEFORE any tool calls or final response.

Otherwise, output directly after </think> with tool calls or final response.

### Available Tool Schemas

`;
const TOOLS_FOOTER =
  "\nYou MUST strictly follow the above defined tool name and parameter schemas to invoke tool calls.\n";

const MAX_EFFORT = {
  preview: `Reasoning Effort: Absolute maximum with no shortcuts permitted.
You MUST be very thorough in your thinking and comprehensively decompose the problem to resolve the root cause, rigorously stress-testing your logic against all potential paths, edge cases, and adversarial scenarios.
Explicitly write out your entire deliberation process, documenting every intermediate step, considered alternative, and rejected hypothesis to ensure absolutely no assumption is left unchecked.

`,
  "0731": `Reasoning Effort: Beyond maximum — exhaustive, relentless, and uncompromising.
You MUST reason with the utmost depth and rigor, leaving absolutely nothing to chance: exhaustively decompose the problem into its most fundamental components, trace every causal chain to its root, and resolve the underlying cause rather than any surface symptom.
Do not stop reasoning until you have independently verified the solution from multiple angles and are certain that no assumption remains unchecked and no error remains undiscovered.

`,
};

/** The releases of V4 differ only in their words for the highest effort. */
export function deepseek(release: keyof typeof MAX_EFFORT): Dialect {
  return {
    markup,
    thinkingEnd: "</think>",
    turnEnd: "<｜end▁of▁sentence｜>",
    sampling: { temperature: 1, minP: 0.05 },
    thinks: (wanted) => wanted,
    hasMaxEffort: true,
    prefix: (system, tools, atMaxEffort) => [
      trusted(`<｜begin▁of▁sentence｜>${atMaxEffort ? MAX_EFFORT[release] : ""}`),
      plain(system),
      ...toolsSection(tools),
    ],
    input: (messages, reminder) => [
      trusted("<｜User｜>"),
      plain(messages.map(inputText).join("\n\n")),
      ...(reminder ? toolsSection(reminder) : []),
    ],
    replyStart: (thinks) => `<｜Assistant｜>${thinks ? "<think>" : "</think>"}`,
  };
}

function toolsSection(tools: readonly ToolSchema[]): TextPart[] {
  const schemas = tools.map((tool) => `${pythonJson(functionJson(tool))}\n`).join("");
  return [trusted(`\n\n${TOOLS_HEADER}`), plain(schemas), trusted(TOOLS_FOOTER)];
}

function inputText(message: Input): string {
  if (message.role !== "tool") return spokenText(message);
  return `<tool_result>${resultText(message.text, "tool_result")}</tool_result>`;
}
