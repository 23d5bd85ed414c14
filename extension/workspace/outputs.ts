import { mkdirSync, openSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "../base/paths.ts";
import { type ResolvedPath, resolveLinks } from "./paths.ts";

export interface Output {
  readonly number: number;
  /** The path that the model gives to `read` or `search`. */
  readonly name: string;
  readonly path: string;
  /** It is open for writing, and the caller of `create` closes it. */
  readonly descriptor: number;
}

/** Keeps a session's command outputs and web pages in files, under names such as `output:3`, which cost few tokens. */
export class Outputs {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = resolveLinks(folder);
  }

  create(): Output {
    mkdirSync(this.#folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
    const number =
      readdirSync(this.#folder).reduce((last, name) => Math.max(last, parseInt(name) || 0), 0) + 1;
    const descriptor = openSync(this.#pathOf(number), "wx", OWNER_ONLY_FILE);
    return { number, name: `output:${number}`, path: this.#pathOf(number), descriptor };
  }

  /** Resolves a name such as `output:3`, or the real path of an output. Returns undefined for any other path. */
  resolve(given: string): ResolvedPath | undefined {
    const number = parseInt(basename(given).replace(/^output:/, ""));
    const [label, path] = [`output:${number}`, this.#pathOf(number)];
    if ((given !== label && given !== path) || resolveLinks(path) !== path) return undefined;
    return { path, label, written: path, isLink: false };
  }

  #pathOf(number: number): string {
    return join(this.#folder, `${number}.txt`);
  }
}
