export interface Declaration {
  /** Where its name is. */
  readonly line: number;
  /** How many other declarations enclose it. */
  readonly depth: number;
}

/** Lines and columns count from 0. Columns are in UTF-16 units. */
export interface Position {
  readonly line: number;
  readonly column: number;
}

/** Paths are absolute, with links resolved. */
export interface SourceLocation extends Position {
  readonly path: string;
}

export interface Problem extends SourceLocation {
  readonly severity: "error" | "warning";
  readonly message: string;
}

export interface Rewrite {
  readonly path: string;
  readonly before: string;
  readonly after: string;
}

/** What the editor's language services know. */
export interface LanguageServices {
  /** Of one file, or of all that have been checked. */
  problems(path: string | undefined, signal: AbortSignal): Promise<Problem[]>;
  outline(path: string, signal: AbortSignal): Promise<Declaration[]>;
  definitions(spot: SourceLocation, signal: AbortSignal): Promise<SourceLocation[]>;
  references(spot: SourceLocation, signal: AbortSignal): Promise<SourceLocation[]>;
  /** Works out a renaming, and changes nothing. */
  rename(spot: SourceLocation, name: string, signal: AbortSignal): Promise<Rewrite[]>;
}

export function required(language: LanguageServices | undefined): LanguageServices {
  if (!language) throw new Error("This tool needs the editor.");
  return language;
}
