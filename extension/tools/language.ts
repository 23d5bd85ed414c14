import type { Declaration } from "../syntax/declarations.ts";

/** Lines and columns count from 0. Columns are in UTF-16 units. */
export interface Position {
  readonly line: number;
  readonly column: number;
}

/** Paths are absolute, with links resolved. */
export interface Spot extends Position {
  readonly path: string;
}

export interface Problem extends Spot {
  readonly severity: "error" | "warning";
  readonly message: string;
}

export interface Rewrite {
  readonly path: string;
  readonly before: string;
  readonly after: string;
}

/** What the editor's language services know. */
export interface Language {
  /** Of one file, or of all that have been checked. */
  problems(path: string | undefined, signal: AbortSignal): Promise<Problem[]>;
  outline(path: string, signal: AbortSignal): Promise<Declaration[]>;
  definitions(spot: Spot, signal: AbortSignal): Promise<Spot[]>;
  references(spot: Spot, signal: AbortSignal): Promise<Spot[]>;
  /** Works out a renaming, and changes nothing. */
  rename(spot: Spot, name: string, signal: AbortSignal): Promise<Rewrite[]>;
}

export function required(language: Language | undefined): Language {
  if (!language) throw new Error("This tool needs the editor.");
  return language;
}
