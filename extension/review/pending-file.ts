import { crc32 } from "node:zlib";
import * as z from "zod";
import type { Committed } from "./commits.ts";
import { overtaken } from "./commits.ts";
import { afterAgentEdit, afterOthersEdit } from "./rebase/follow.ts";
import type { Change, Review, Touch } from "./changes.ts";
import { creates, isEmpty, lineageOf, linesOf, reverted, textOf } from "./changes.ts";

const head = z.object({ commit: z.string(), branch: z.string() });
type Head = z.infer<typeof head>;

/** A file under review, as it is stored between windows. Later releases must read it. */
export const storedReview = z.object({
  path: z.string(),
  text: z.string().optional(),
  changes: z.array(
    z.object({
      id: z.string(),
      start: z.number(),
      end: z.number(),
      original: z.array(z.string()),
      sessions: z.array(z.string()),
      touched: z.enum(["typed", "on-disk"]).optional(),
    }),
  ),
  form: z.object({ encoding: z.string(), mode: z.number().optional() }).optional(),
  head: head.optional(),
  move: z.object({ from: z.string(), session: z.string() }).optional(),
});
export type StoredReview = z.infer<typeof storedReview>;

const MAX_REMEMBERED = 2000;

/** One file's review through time. */
export class PendingFile {
  path: string;
  /** How to write the file if it has to be brought back. */
  form: StoredReview["form"];
  /** The agent moved the file here, and that is pending too. */
  move: StoredReview["move"];
  #review: Review;
  #text: string | undefined;
  #head: Head | undefined;
  /**
   * What was pending at each earlier text, by its checksum. Undo, redo, Don't Save and `git stash pop` all
   * return to an earlier text, and its changes are then pending again exactly as they were.
   */
  readonly #earlier = new Map<string, { changes: readonly Change[]; head: Head | undefined }>();

  constructor({ path, text, changes, form, head, move }: StoredReview) {
    this.path = path;
    this.form = form;
    this.move = move;
    this.#review = { lines: linesOf(text), changes };
    this.#text = text;
    this.#head = head;
  }

  get review(): Review {
    return this.#review;
  }

  get text(): string | undefined {
    return this.#text;
  }

  /** The commit that the changes were last held against. */
  get head(): Head | undefined {
    return this.#head;
  }

  get isPending(): boolean {
    return this.#review.changes.length > 0 || this.move !== undefined;
  }

  get kind(): "edited" | "created" | "deleted" | "moved" {
    const { lines, changes } = this.#review;
    if (changes.some(creates)) return "created";
    if (changes.length > 0 && lines.length === 0) return "deleted";
    return this.move ? "moved" : "edited";
  }

  /** Nothing is pending, and nothing could become so again. */
  get isSpent(): boolean {
    return !this.isPending && [...this.#earlier.values()].every(({ changes }) => changes.length === 0);
  }

  toStored(): StoredReview {
    const changes = this.#review.changes.map(({ id, start, end, original, sessions, touched }) => ({
      id,
      start,
      end,
      original: [...original],
      sessions: [...sessions],
      touched,
    }));
    return { path: this.path, text: this.#text, changes, form: this.form, head: this.#head, move: this.move };
  }

  agentEdited(text: string | undefined, session: string): void {
    this.#advance(afterAgentEdit(this.#review, text, session));
  }

  /** Returns the changes that this took back, and those that it made pending again. */
  othersEdited(
    text: string | undefined,
    touch: Touch,
  ): { undone: readonly Change[]; revived: readonly Change[] } {
    if (text === this.#text) return { undone: [], revived: [] };
    const pending = new Set(this.#review.changes.map(({ id }) => id));
    const { review, undone } = afterOthersEdit(this.#review, text, touch);
    const earlier = this.#earlier.get(keyOf(text));
    const changes = earlier?.changes ?? review.changes.filter((change) => !isEmpty(change));
    this.#advance({ lines: review.lines, changes });
    if (!earlier) return { undone, revived: [] };
    this.#head = earlier.head;
    return { undone, revived: earlier.changes.filter(({ id }) => !pending.has(id)) };
  }

  rejected(chosen: readonly Change[]): void {
    this.#advance(reverted(this.#review, chosen));
  }

  accepted(chosen: readonly Change[]): void {
    const ids = new Set(chosen.map(({ id }) => id));
    const others = (changes: readonly Change[]) => changes.filter(({ id }) => !ids.has(id));
    this.#review = { ...this.#review, changes: others(this.#review.changes) };
    // What they grew from is accepted with them, unless a part of it is still pending.
    const open = new Set(lineageOf(this.#review.changes));
    for (const id of lineageOf(chosen)) if (!open.has(id)) ids.add(id);
    for (const state of this.#earlier.values()) state.changes = others(state.changes);
  }

  /** Lets go of the changes that version control has overtaken. */
  heldAgainst(head: Head | undefined, committed?: Committed): void {
    const gone = committed ? overtaken(this.#review, committed) : [];
    this.#review = {
      ...this.#review,
      changes: this.#review.changes.filter((change) => !gone.includes(change)),
    };
    this.#head = head;
  }

  #advance(review: Review): void {
    const key = keyOf(this.#text);
    this.#earlier.delete(key);
    this.#earlier.set(key, { changes: this.#review.changes, head: this.#head });
    const [oldest] = this.#earlier.keys();
    if (oldest && this.#earlier.size > MAX_REMEMBERED) this.#earlier.delete(oldest);
    this.#review = review;
    this.#text = textOf(review.lines);
  }
}

function keyOf(text: string | undefined): string {
  return text === undefined ? "none" : `${text.length} ${crc32(text)}`;
}
