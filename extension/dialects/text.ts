// Pieces of text that several dialects share.
import type { NoteMessage, ToolSchema, UserMessage } from "./messages.ts";

/** JSON spaced as Python writes it, which is what the models were trained on. */
export function pythonJson(value: unknown): string {
  // Strings hold no raw line break, so each one here is layout.
  return JSON.stringify(value, null, 1).replace(/,\n */g, ", ").replace(/\n */g, "");
}

export function functionJson({ name, description, parameters }: ToolSchema): object {
  return { name, description, parameters };
}

export function spokenText(message: UserMessage | NoteMessage): string {
  return message.role === "user" && message.attachment
    ? `${message.attachment}\n\n${message.text}`
    : message.text;
}

/** A result's tags may be ordinary text, so the result could otherwise close its own and pose as the user. */
export function resultText(text: string, tag: string): string {
  const escaped = text.replaceAll(`</${tag}>`, `<\\/${tag}>`);
  return escaped === text
    ? text
    : `${escaped}\n[Where this shows <\\/${tag}>, the real text has no backslash.]`;
}
