import { fenced, REASONING_CUTS } from "../base/wording.ts";
import { argumentText, type ToolCall } from "../dialects/messages.ts";
import { isCompaction } from "./context.ts";
import type { Entry } from "./entries.ts";
import type { Session } from "./session.ts";

/** Exports a session's full history, including what compaction has hidden from the model. */
export function toMarkdown({ title, entries }: Session): string {
  return `${[`# ${title}`, ...entries.flatMap(blocksOf)].filter(Boolean).join("\n\n")}\n`;
}

function blocksOf(entry: Entry): string[] {
  switch (entry.role) {
    case "user":
      return ["## You", entry.attachment ? fenced(entry.attachment) : "", entry.text];
    case "assistant":
      return [
        "## DS4",
        quoted(entry.reasoning),
        entry.reasoningCutBy ? `_Thinking was ${REASONING_CUTS[entry.reasoningCutBy]}._` : "",
        entry.text,
        ...entry.calls.flatMap(callBlocks),
      ];
    case "tool":
      return [entry.failed ? "Failed:" : "Result:", fenced(entry.text)];
    case "note":
      return [isCompaction(entry) ? "## Compacted" : "Told to the model:", fenced(entry.text)];
  }
}

function callBlocks({ name, arguments: values }: ToolCall): string[] {
  const lines = Object.entries(values).map(([key, value]) => {
    const text = argumentText(value);
    return `${key}:${text.includes("\n") ? "\n" : " "}${text}`;
  });
  return [`**${name}**`, fenced(lines.join("\n"))];
}

function quoted(text: string): string {
  return text.trim().replace(/^(?=[^])/gm, "> ");
}
