import * as vscode from "vscode";
import * as z from "zod";
import { cut } from "../../edits/listing.ts";
import { hasTab } from "./documents.ts";
import { until } from "./until.ts";

/** About 25 generated tokens. Errors that take longer reach the model with its next request. */
const WAIT_MS = 1000;
const MAX_ERRORS = 5;
const MAX_MESSAGE = 200;

const manifest = z.object({ activationEvents: z.array(z.string()) });

/** Tells which errors have come into a file since just before an edit. */
export class ErrorWatch {
  readonly #uri: vscode.Uri;
  readonly #label: string;
  readonly #known: string[];
  /** Most language servers check only files that have a tab, so an old error may only now come to light. */
  readonly #wasChecked: boolean;
  #edited: { document: vscode.TextDocument; version: number } | undefined;

  constructor(uri: vscode.Uri, label: string, isNew: boolean) {
    this.#uri = uri;
    this.#label = label;
    this.#known = this.#errors().map(({ message }) => message);
    this.#wasChecked = isNew || hasTab(uri) || this.#known.length > 0;
  }

  async afterEdit(): Promise<string[]> {
    const document = await vscode.workspace.openTextDocument(this.#uri);
    this.#edited = { document, version: document.version };
    if (!hasTab(this.#uri))
      await vscode.commands.executeCommand("vscode.open", this.#uri, {
        background: true,
        preserveFocus: true,
        preview: false,
      });
    if (hasLanguageSupport(document))
      await until(() => this.#fresh().length > 0, vscode.languages.onDidChangeDiagnostics, WAIT_MS);
    return this.take();
  }

  /** Each error is told once, and only while the text is still the one that the edit left. */
  take(): string[] {
    const fresh = this.#edited?.document.version === this.#edited?.version ? this.#fresh() : [];
    if (fresh.length === 0) return [];
    this.#known.push(...fresh.map(({ message }) => message));
    const rows = fresh
      .slice(0, MAX_ERRORS)
      .map(
        ({ range, message }) =>
          `line ${range.start.line + 1}: ${cut(message.replaceAll(/\s+/g, " "), MAX_MESSAGE)}`,
      );
    if (fresh.length > rows.length) rows.push(`and ${fresh.length - rows.length} more`);
    return [
      [`${this.#wasChecked ? "New errors" : "Errors, new or not,"} in ${this.#label}:`, ...rows].join("\n"),
    ];
  }

  /** Compared by message, since an edit moves the lines of old errors. */
  #fresh(): vscode.Diagnostic[] {
    const known = [...this.#known];
    return this.#errors().filter(({ message }) => {
      const index = known.indexOf(message);
      if (index >= 0) known.splice(index, 1);
      return index < 0;
    });
  }

  #errors(): vscode.Diagnostic[] {
    return vscode.languages
      .getDiagnostics(this.#uri)
      .filter(({ severity }) => severity === vscode.DiagnosticSeverity.Error);
  }
}

export function hasLanguageSupport({ languageId }: vscode.TextDocument): boolean {
  if (["plaintext", "markdown"].includes(languageId)) return false;
  return vscode.extensions.all.some(({ packageJSON }) =>
    manifest.safeParse(packageJSON).data?.activationEvents.includes(`onLanguage:${languageId}`),
  );
}
