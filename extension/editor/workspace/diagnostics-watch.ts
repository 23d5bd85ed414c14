import { existsSync } from "node:fs";
import * as vscode from "vscode";
import { truncate } from "../../edits/listing.ts";
import type { ErrorWatch } from "../../workspace/file-adapter.ts";
import { ensureTab, hasLanguageSupport, hasTab, labelOf, uriOf } from "./documents.ts";
import { until } from "./until.ts";

/** How long a language server gets to check an edit. Few servers report that they found nothing. */
const CHECK_MS = 1000;
const MAX_ERRORS = 5;
const MAX_MESSAGE = 200;

/** Compares a file's errors with those that it had just before an edit, and reports each new one once. */
export class DiagnosticsWatch implements ErrorWatch {
  readonly #uri: vscode.Uri;
  readonly #label: string;
  /** The messages of the errors that were there before the edit, or have been reported. */
  readonly #knownMessages: string[];
  /** False if the file had no tab. It may then never have been checked, so its errors may not be new. */
  #wasChecked: boolean;
  #edit: { document: vscode.TextDocument; version: number; checkedAt: number } | undefined;

  constructor(path: string, previous: DiagnosticsWatch | undefined) {
    this.#uri = uriOf(path);
    this.#label = labelOf(path);
    const unreported = previous?.isCurrent ? previous.#newErrors() : [];
    this.#knownMessages = without(this.#errors(), unreported.map(textOf)).map(textOf);
    this.#wasChecked = previous?.isCurrent
      ? previous.#wasChecked
      : !existsSync(path) || hasTab(this.#uri) || this.#knownMessages.length > 0;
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
    await this.#whileChecking(() => this.#newErrors().length > 0);
    const fresh = this.isCurrent ? this.#newErrors() : [];
    if (fresh.length === 0) return [];
    const heading = `${this.#wasChecked ? "New errors" : "Errors, new or not,"} in ${this.#label}:`;
    this.#knownMessages.push(...fresh.map(textOf));
    this.#wasChecked = true;

    const rows = fresh.slice(0, MAX_ERRORS).map(({ range, message }) => {
      return `line ${range.start.line + 1}: ${truncate(message.replaceAll(/\s+/g, " "), MAX_MESSAGE)}`;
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

  #newErrors(): vscode.Diagnostic[] {
    return without(this.#errors(), this.#knownMessages);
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

/** Removes one error for each of the messages. Line numbers are not compared, since an edit moves old errors. */
function without(errors: readonly vscode.Diagnostic[], messages: readonly string[]): vscode.Diagnostic[] {
  const left = [...messages];
  return errors.filter(({ message }) => {
    const index = left.indexOf(message);
    if (index >= 0) left.splice(index, 1);
    return index < 0;
  });
}
