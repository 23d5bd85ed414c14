import { mkdirSync, openSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "../base/paths.ts";
import type { ResolvedPath } from "./paths.ts";
import { resolveLinks } from "./paths.ts";

export interface Output {
  readonly number: number;
  /** The path that the model gives to `read` or `search`. */
  readonly name: string;
  readonly path: string;
  /** Open for writing. Its taker closes it. */
  readonly descriptor: number;
}

/** A session's command outputs and pages, in files. They go by names such as `output:3`, which cost few tokens. */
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

  /** The output with that name or path, if it is one. */
  placeOf(given: string): ResolvedPath | undefined {
    const number = parseInt(basename(given).replace(/^output:/, ""));
    const [label, path] = [`output:${number}`, this.#pathOf(number)];
    if ((given !== label && given !== path) || resolveLinks(path) !== path) return undefined;
    return { path, label, written: path, isLink: false };
  }

  #pathOf(number: number): string {
    return join(this.#folder, `${number}.txt`);
  }
}
