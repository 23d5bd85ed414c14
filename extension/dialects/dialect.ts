import type { AssistantMessage, Message, ToolSchema } from "./messages.ts";

/** Only trusted text becomes control tokens. */
export interface TextPart {
  readonly text: string;
  readonly trusted: boolean;
}

export const trusted = (text: string): TextPart => ({ text, trusted: true });
export const plain = (text: string): TextPart => ({ text, trusted: false });

export type Input = Exclude<Message, AssistantMessage>;

/** How a model family spells a conversation. */
export interface Dialect {
  readonly markup: Markup;
  /** Ends the reasoning. The white space around its tag may be missing from a reply. */
  readonly thinkingEnd: string;
  readonly turnEnd: string;
  readonly sampling: { readonly temperature: number; readonly minP: number };
  /** Whether the model reasons, when the user asks that it does or does not. */
  thinks(wanted: boolean): boolean;
  /** Whether the model has words that make it reason at greater length. */
  readonly hasMaxEffort: boolean;
  prefix(system: string, tools: readonly ToolSchema[], atMaxEffort?: boolean): TextPart[];
  /** All that stands between two replies. `reminder` repeats the prefix's account of those tools. */
  input(messages: readonly Input[], reminder?: readonly ToolSchema[]): TextPart[];
  replyStart(thinks: boolean): string;
}

/** The delimiters of tool calls. Rendering, parsing and the limits on sampling all follow from these. */
export interface Markup {
  /** What stands between a reply's text and its calls. */
  lead(text: string): string;
  readonly open: string;
  readonly separator: string;
  readonly close: string;
  openCall(name: string): string;
  closeCall(argumentCount: number): string;
  openArgument(name: string, isString: boolean, index: number): string;
  closeArgument(isString: boolean): string;
  /**
   * What keeps a string from ending early: JSON's escapes, a control token in its closing tag,
   * or nothing, in which case a string that holds that tag is refused.
   */
  readonly quoting: "json" | "control-token" | "none";
}
