import { existsSync } from "node:fs";
import * as vscode from "vscode";
import { cut } from "../../edits/listing.ts";
import type { ErrorWatch } from "../../workspace/file-adapter.ts";
import { ensureTab, hasLanguageSupport, hasTab, labelOf, uriOf } from "./documents.ts";
import { until } from "./until.ts";

/** How long a language server gets to check an edit. Few say so when they find nothing. */
const CHECK_MS = 1000;
const MAX_ERRORS = 5;
const MAX_MESSAGE = 200;

/** Tells which errors have come into a file since just before an edit. Each is told once. */
export class DiagnosticsWatch implements ErrorWatch {
  readonly #uri: vscode.Uri;
  readonly #label: string;
  readonly #known: string[];
  /** Without a tab a file may not have been checked, so an old error may only now come to light. */
  #wasChecked: boolean;
  #edit: { document: vscode.TextDocument; version: number; checkedAt: number } | undefined;

  constructor(path: string, previous: DiagnosticsWatch | undefined) {
    this.#uri = uriOf(path);
    this.#label = labelOf(path);
    const untold = previous?.isCurrent ? previous.#fresh() : [];
    this.#known = without(this.#errors(), untold.map(textOf)).map(textOf);
    this.#wasChecked = previous?.isCurrent
      ? previous.#wasChecked
      : !existsSync(path) || hasTab(this.#uri) || this.#known.length > 0;
  }

  get isCurrent(): boolean {
    const edit = this.#edit;
    return edit !== undefined && !edit.document.isClosed && edit.document.version === edit.version;
  }

  async begin(): Promise<void> {
    const document = await vscode.workspace.openTextDocument(this.#uri);
    const checkedAt = performance.now() + (hasLanguageSupport(document) ? CHECK_MS : 0);
    this.#edit = { document, version: document.version, checkedAt };
    await ensureTab(this.#uri);
  }

  /** Waits only if there are errors, since those may be left over from before the edit. */
  async take(): Promise<string[]> {
    await this.#whileChecking(() => this.#fresh().length > 0);
    const fresh = this.isCurrent ? this.#fresh() : [];
    if (fresh.length === 0) return [];
    const heading = `${this.#wasChecked ? "New errors" : "Errors, new or not,"} in ${this.#label}:`;
    this.#known.push(...fresh.map(textOf));
    this.#wasChecked = true;

    const rows = fresh.slice(0, MAX_ERRORS).map(({ range, message }) => {
      return `line ${range.start.line + 1}: ${cut(message.replaceAll(/\s+/g, " "), MAX_MESSAGE)}`;
    });
    if (fresh.length > rows.length) rows.push(`and ${fresh.length - rows.length} more`);
    return [[heading, ...rows].join("\n")];
  }

  checked(): Promise<void> {
    return this.#whileChecking(() => true);
  }

  async #whileChecking(isWorthWaiting: () => boolean): Promise<void> {
    const left = (this.#edit?.checkedAt ?? 0) - performance.now();
    if (left > 0) await until(() => !isWorthWaiting(), vscode.languages.onDidChangeDiagnostics, left);
  }

  #fresh(): vscode.Diagnostic[] {
    return without(this.#errors(), this.#known);
  }

  #errors(): vscode.Diagnostic[] {
    return vscode.languages
      .getDiagnostics(this.#uri)
      .filter(({ severity }) => severity === vscode.DiagnosticSeverity.Error);
  }
}

function textOf({ message }: vscode.Diagnostic): string {
  return message;
}

/** Leaves out one error for each of the messages. Lines say nothing, since an edit moves those of old errors. */
function without(errors: readonly vscode.Diagnostic[], messages: readonly string[]): vscode.Diagnostic[] {
  const left = [...messages];
  return errors.filter(({ message }) => {
    const index = left.indexOf(message);
    if (index >= 0) left.splice(index, 1);
    return index < 0;
  });
}
