import type { ToolSchema } from "../messages.ts";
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

export const deepseek: Dialect = {
  markup,
  thinkingEnd: "</think>",
  turnEnd: "<｜end▁of▁sentence｜>",
  sampling: { temperature: 1, minP: 0.05 },
  thinks: (wanted) => wanted,
  prefix: (system, tools) => [trusted("<｜begin▁of▁sentence｜>"), plain(system), ...toolsSection(tools)],
  input: (messages, reminder) => [
    trusted("<｜User｜>"),
    plain(messages.map(inputText).join("\n\n")),
    ...(reminder ? toolsSection(reminder) : []),
  ],
  replyStart: (thinks) => `<｜Assistant｜>${thinks ? "<think>" : "</think>"}`,
};

function toolsSection(tools: readonly ToolSchema[]): TextPart[] {
  const schemas = tools.map((tool) => `${pythonJson(functionJson(tool))}\n`).join("");
  return [trusted(`\n\n${TOOLS_HEADER}`), plain(schemas), trusted(TOOLS_FOOTER)];
}

function inputText(message: Input): string {
  if (message.role !== "tool") return spokenText(message);
  return `<tool_result>${resultText(message.text, "tool_result")}</tool_result>`;
}
