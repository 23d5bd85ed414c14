import { closeSync, writeFileSync } from "node:fs";
import type { Output } from "../outputs.ts";
import { asSeen, Ends } from "./ends.ts";

/** Characters. Even at three bytes each, the file stays below the size that `read` refuses. */
const HEAD = 5_000_000;
const TAIL = 1_000_000;
const LONGEST_HELD = 10_000;

/** Keeps a command's output in a file: the beginning as it comes, and of a huge one the end once it is known. */
export class Log {
  /** Of the lines that are in the file. */
  lineCount = 0;
  readonly #descriptor: number;
  readonly #rest = new Ends(0, TAIL);
  #room = HEAD;
  /** An unfinished line, which may yet be overwritten or end in the middle of a colour. */
  #held = "";

  constructor({ descriptor }: Output) {
    this.#descriptor = descriptor;
  }

  add(text: string): void {
    if (this.#room <= 0) {
      this.#rest.add(text);
      return;
    }
    const pending = this.#held + text;
    const lineStart = pending.lastIndexOf("\n") + 1;
    const end = pending.length - lineStart > LONGEST_HELD ? pending.length : lineStart;
    this.#write(asSeen(pending.slice(0, end)));
    this.#held = pending.slice(end);
    this.#room -= end;
  }

  close(): void {
    this.#write(asSeen(this.#held) + (this.#rest.isWhole ? "" : "\n") + this.#rest.text());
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
