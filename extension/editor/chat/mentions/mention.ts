import type { EditMode } from "../../../edits/modes.ts";
import type { Attachment } from "../draft.ts";

/** Something that `@` can attach to a prompt. */
export interface Mention {
  /** What follows the `@` in the prompt. */
  readonly name: string;
  readonly label: string;
  readonly detail: string;
  readonly icon: string;
  attachment(mode: EditMode): Promise<Attachment> | Attachment;
}

/** About 10,000 tokens, which take the better part of a minute to read. */
const LONGEST_TEXT = 40_000;

export function textAttachment(label: string, heading: string, text: string): Attachment {
  const rest = text.length > LONGEST_TEXT ? "\n(The rest is left out.)" : "";
  return { label, text: `${heading}\n${text.slice(0, LONGEST_TEXT) || "(none)"}${rest}` };
}
