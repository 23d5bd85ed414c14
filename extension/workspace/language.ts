// What tools can ask the editor's language servers. Without an editor there is no implementation.
export interface Declaration {
  /** The line that has its name. */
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

export interface FileRewrite {
  readonly path: string;
  readonly before: string;
  readonly after: string;
}

export interface LanguageServices {
  /** Returns the problems of one file or, without a path, of all files that have been checked. */
  problems(path: string | undefined, signal: AbortSignal): Promise<Problem[]>;
  outline(path: string, signal: AbortSignal): Promise<Declaration[]>;
  definitions(location: SourceLocation, signal: AbortSignal): Promise<SourceLocation[]>;
  references(location: SourceLocation, signal: AbortSignal): Promise<SourceLocation[]>;
  /** Returns the edits that would rename a symbol. It changes no file. */
  rename(location: SourceLocation, name: string, signal: AbortSignal): Promise<FileRewrite[]>;
}

export function requireLanguageServices(language: LanguageServices | undefined): LanguageServices {
  if (!language) throw new Error("This tool needs the editor.");
  return language;
}
