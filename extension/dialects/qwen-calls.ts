// How each Qwen generation is told of its tools, and calls them. The wording is what they were trained on.
import type { ToolSchema } from "./messages.ts";
import type { Markup, TextPart } from "./dialect.ts";
import { plain, trusted } from "./dialect.ts";
import { functionJson, pythonJson } from "./text.ts";

export interface CallStyle {
  readonly markup: Markup;
  /** Whether the tools come before the system text. */
  readonly toolsFirst: boolean;
  /** What stands between the last result and the end of its turn. */
  readonly afterResults: string;
  toolsSection(tools: readonly ToolSchema[]): TextPart[];
}

const block = { open: "<tool_call>\n", separator: "\n<tool_call>\n", close: "" };

const jsonMarkup: Markup = {
  ...block,
  lead: (text) => (text ? "\n" : ""),
  openCall: (name) => `{"name": "${name}", "arguments": {`,
  closeCall: () => "}}\n</tool_call>",
  openArgument: (name, isString, index) => `${index > 0 ? ", " : ""}"${name}": ${isString ? '"' : ""}`,
  closeArgument: (isString) => (isString ? '"' : ""),
  quoting: "json",
};

const tagMarkup: Markup = {
  ...block,
  lead: (text) => (text ? "\n\n" : ""),
  openCall: (name) => `<function=${name}>\n`,
  closeCall: () => "</function>\n</tool_call>",
  openArgument: (name) => `<parameter=${name}>\n`,
  closeArgument: () => "\n</parameter>\n",
  quoting: "none",
};

/** Qwen2.5 and Qwen3, and any ChatML model whose template knows no calls. */
export const jsonCalls: CallStyle = {
  markup: jsonMarkup,
  toolsFirst: false,
  afterResults: "",
  toolsSection: (tools) => [
    trusted(
      "# Tools\n\nYou may call one or more functions to assist with the user query.\n\n" +
        "You are provided with function signatures within <tools></tools> XML tags:\n",
    ),
    toolList(tools, asJson),
    trusted(
      "\n\nFor each function call, return a json object with function name and arguments within " +
        '<tool_call></tool_call> XML tags:\n<tool_call>\n{"name": <function-name>, "arguments": <args-json-object>}\n</tool_call>',
    ),
  ],
};

/** Qwen3.5. */
export const tagCalls: CallStyle = {
  markup: tagMarkup,
  toolsFirst: true,
  afterResults: "",
  toolsSection: (tools) => [
    trusted("# Tools\n\nYou have access to the following functions:\n\n"),
    toolList(tools, asJson),
    tagInstructions(
      "function",
      "This is the value for the second parameter\nthat can span\nmultiple lines",
      "an inner <function=...></function> block must be nested within <tool_call></tool_call> XML tags",
    ),
  ],
};

/** Qwen3-Coder. */
export const coderCalls: CallStyle = {
  markup: tagMarkup,
  toolsFirst: false,
  afterResults: "\n",
  toolsSection: (tools) => [
    trusted("# Tools\n\nYou have access to the following tools:\n\n"),
    toolList(tools, asTags),
    tagInstructions(
      "tool",
      "value_2",
      "the tool calling block MUST begin with an opening <tool_call> tag and end with a closing </tool_call> tag.",
    ),
  ],
};

function toolList(tools: readonly ToolSchema[], describe: (tool: ToolSchema) => string): TextPart {
  return plain(["<tools>", ...tools.map(describe), "</tools>"].join("\n"));
}

function asJson(tool: ToolSchema): string {
  return pythonJson({ type: "function", function: functionJson(tool) });
}

function asTags({ name, description, parameters: { properties, required } }: ToolSchema): string {
  const leaves = (facts: object) =>
    Object.entries(facts)
      .filter(([, value]) => value !== undefined)
      .map(([tag, value]) => `<${tag}>${typeof value === "string" ? value : pythonJson(value)}</${tag}>`);
  const branch = (tag: string, children: string[]) => [`<${tag}>`, ...children, `</${tag}>`].join("\n");
  const each = Object.entries(properties).map(([name, { type, description, ...rest }]) =>
    branch("parameter", leaves({ name, type, description, ...rest })),
  );
  return branch("function", [
    ...leaves({ name, description }),
    branch("parameters", [...each, ...leaves({ required })]),
  ]);
}

function tagInstructions(noun: string, secondValue: string, format: string): TextPart {
  return trusted(`

If you choose to call a ${noun} ONLY reply in the following format with NO suffix:

<tool_call>
<function=example_function_name>
<parameter=example_parameter_1>
value_1
</parameter>
<parameter=example_parameter_2>
${secondValue}
</parameter>
</function>
</tool_call>

<IMPORTANT>
Reminder:
- Function calls MUST follow the specified format: ${format}
- Required parameters MUST be specified
- You may provide optional reasoning for your function call in natural language BEFORE the function call, but NOT after
- If there is no function call available, answer the question like normal with your current knowledge and do not tell the user about function calls
</IMPORTANT>`);
}
