import type { ToolMessage } from "./messages.ts";
import type { Dialect, Input, TextPart } from "./dialect.ts";
import { plain, trusted } from "./dialect.ts";
import type { CallStyle } from "./qwen-calls.ts";
import { coderCalls, jsonCalls, tagCalls } from "./qwen-calls.ts";
import { resultText, spokenText } from "./text.ts";

const TURN_END = "<|im_end|>";
const THINKING_START = "<think>\n";
const THINKING_END = "\n</think>\n\n";
/** As its makers run it. */
const SMOLLM2_TEMPERATURE = 0.2;
/** Qwen3.8's words for its highest effort. Without any, it reasons at its medium one. */
const MAX_EFFORT =
  "Reasoning effort is set to xhigh. Please think carefully through the task, validate key assumptions, " +
  "consider plausible alternatives, and prioritize correctness, consistency, and clarity in the final answer.";

/** The variety of ChatML that a model's own chat template speaks. */
export function chatml(template: string, name: string): Dialect {
  const style = callStyle(template);
  const switchesThinking = template.includes("enable_thinking");
  const alwaysThinks = template.slice(template.lastIndexOf("add_generation_prompt")).includes("<think>");
  // A model that was never trained on the tags around a result takes them for the way to answer.
  const tagsResults = template.includes("<tool_response>");
  const hasMaxEffort = template.includes(MAX_EFFORT);

  return {
    markup: style.markup,
    thinkingEnd: THINKING_END,
    turnEnd: TURN_END,
    sampling: { temperature: /smollm2/i.test(name) ? SMOLLM2_TEMPERATURE : 0.6, minP: 0.05 },
    thinks: (wanted) => (switchesThinking ? wanted : alwaysThinks),
    hasMaxEffort,
    prefix(system, tools, atMaxEffort) {
      const effort = atMaxEffort && hasMaxEffort ? `${MAX_EFFORT}\n\n` : "";
      const section = style.toolsSection(tools);
      const parts = style.toolsFirst
        ? [...section, plain(`\n\n${system}`)]
        : [plain(`${system}\n\n`), ...section];
      return [trusted(`<|im_start|>system\n${effort}`), ...parts, trusted(TURN_END)];
    },
    input: (messages, reminder) => [
      ...messages.flatMap((message, index) => {
        if (message.role !== "tool") return userTurn(spokenText(message));
        if (!tagsResults) return userTurn(`The result of your call:\n${message.text}`);
        return resultParts(style, message, messages[index - 1], messages[index + 1]);
      }),
      ...(reminder
        ? [trusted("\n<|im_start|>user\n"), ...style.toolsSection(reminder), trusted(TURN_END)]
        : []),
      trusted("\n"),
    ],
    replyStart(thinks) {
      const skipThinking = switchesThinking ? THINKING_START + THINKING_END : "";
      return `<|im_start|>assistant\n${thinks ? THINKING_START : skipThinking}`;
    },
  };
}

function callStyle(template: string): CallStyle {
  if (!template.includes("<function=")) return jsonCalls;
  return template.includes("<parameters>") ? coderCalls : tagCalls;
}

function userTurn(text: string): TextPart[] {
  return [trusted("\n<|im_start|>user\n"), plain(text), trusted(TURN_END)];
}

/** Results that follow each other share one turn. */
function resultParts(
  style: CallStyle,
  message: ToolMessage,
  before: Input | undefined,
  after: Input | undefined,
): TextPart[] {
  return [
    trusted(`${before?.role === "tool" ? "" : "\n<|im_start|>user"}\n<tool_response>\n`),
    plain(resultText(message.text, "tool_response")),
    trusted(`\n</tool_response>${after?.role === "tool" ? "" : style.afterResults + TURN_END}`),
  ];
}
