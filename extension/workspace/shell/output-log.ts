import { closeSync, writeFileSync } from "node:fs";
import type { Output } from "../outputs.ts";
import { HeadAndTail, stripTerminalCodes } from "./head-and-tail.ts";

/** These count characters. Even at three bytes each, the file stays below the size that `read` refuses. */
const HEAD = 5_000_000;
const TAIL = 1_000_000;
const MAX_PARTIAL_LINE = 10_000;

/** Writes a command's output to a file as it comes. Past `HEAD`, only the last `TAIL` is kept, and written on close. */
export class OutputLog {
  /** How many lines have been written to the file. */
  lineCount = 0;
  readonly #descriptor: number;
  readonly #rest = new HeadAndTail(0, TAIL);
  #room = HEAD;
  /** An unfinished line, which may yet be overwritten or end in the middle of a colour. */
  #partialLine = "";

  constructor({ descriptor }: Output) {
    this.#descriptor = descriptor;
  }

  add(text: string): void {
    if (this.#room <= 0) {
      this.#rest.add(text);
      return;
    }
    const pending = this.#partialLine + text;
    const lineStart = pending.lastIndexOf("\n") + 1;
    const end = pending.length - lineStart > MAX_PARTIAL_LINE ? pending.length : lineStart;
    this.#write(stripTerminalCodes(pending.slice(0, end)));
    this.#partialLine = pending.slice(end);
    this.#room -= end;
  }

  close(): void {
    this.#write(stripTerminalCodes(this.#partialLine) + (this.#rest.isWhole ? "" : "\n") + this.#rest.text());
    closeSync(this.#descriptor);
  }

  #write(text: string): void {
    try {
      writeFileSync(this.#descriptor, text);
      this.lineCount += text.split("\n").length - 1;
    } catch {
      // On a full disk the command goes on, and its result still has both ends.
      this.#room = 0;
    }
  }
}
