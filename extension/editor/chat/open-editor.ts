import * as vscode from "vscode";
import type { EditMode } from "../../edits/modes.ts";
import type { Entry } from "../../sessions/entries.ts";
import { isSensitive } from "../approvals/permissions.ts";
import { attachmentOf, linesTouched, numbersOf } from "../inline/attachment.ts";
import { readSettings } from "../settings.ts";
import { labelOf, pathOf } from "../workspace/documents.ts";
import type { Attachment } from "./draft.ts";

/** Of a longer file, this many lines around the cursor go along. */
const MOST_LINES = 200;
/** They stay the same until the cursor is this near their edge, so that reading them ahead is not in vain. */
const MARGIN = 20;

interface Offer {
  readonly editor: vscode.TextEditor;
  readonly path: string;
  readonly label: string;
}

/** Offers the active editor's selection, or else its file, as a chip that goes along unless it is removed. */
export class OpenEditor implements vscode.Disposable {
  readonly #subscription: vscode.Disposable;
  /** Labels that are not offered again until the user goes to another editor. */
  readonly #dismissed = new Set<string>();
  /** The cursor around which lines were last taken from the active editor. */
  #centre: vscode.Selection | undefined;

  constructor(onChange: () => void) {
    let label: string | undefined;
    const look = () => {
      const hasStrayed = this.#hasStrayed();
      if (hasStrayed) this.#centre = undefined;
      if (label !== (label = this.label) || hasStrayed) onChange();
    };
    this.#subscription = vscode.Disposable.from(
      vscode.window.onDidChangeTextEditorSelection(look),
      vscode.window.onDidChangeActiveTextEditor(() => {
        this.#dismissed.clear();
        this.#centre = undefined;
        label = this.label;
        onChange();
      }),
    );
  }

  get label(): string | undefined {
    return this.#offer()?.label;
  }

  dismiss(label: string): void {
    if (label === this.label) this.#dismissed.add(label);
  }

  /** A file whose lines the model has in its `context` already is only named. */
  attachment(mode: EditMode, context: readonly Entry[]): Attachment | undefined {
    const offer = this.#offer();
    if (!offer) return undefined;
    const { editor, path, label } = offer;
    const { document, selection } = editor;
    const told = (words: string, { text, shown }: Attachment) => ({ label, text: `${words} ${text}`, shown });

    if (!selection.isEmpty) return told("Selected in", attachmentOf(document, selection, mode));
    if (context.some(({ shown }) => shown?.some((lines) => lines.path === path))) {
      return { label, text: `Open in the editor: ${label}` };
    }
    if (document.lineCount <= MOST_LINES)
      return told("Open in the editor:", attachmentOf(document, undefined, mode));
    return told(
      `Open in the editor, of ${document.lineCount} lines:`,
      attachmentOf(document, (this.#centre ??= selection), mode, MOST_LINES / 2),
    );
  }

  dispose(): void {
    this.#subscription.dispose();
  }

  #hasStrayed(): boolean {
    const cursor = vscode.window.activeTextEditor?.selection.active;
    if (!cursor || !this.#centre) return false;
    return Math.abs(cursor.line - this.#centre.active.line) > MOST_LINES / 2 - MARGIN;
  }

  #offer(): Offer | undefined {
    const editor = vscode.window.activeTextEditor;
    const path = editor && pathOf(editor.document);
    if (!editor || !path || isSensitive(path)) return undefined;
    const { selection } = editor;
    if (selection.isEmpty && !readSettings().attachOpenFile) return undefined;
    const label = selection.isEmpty
      ? labelOf(path)
      : `${labelOf(path)}:${numbersOf(linesTouched(selection))}`;
    return this.#dismissed.has(label) ? undefined : { editor, path, label };
  }
}
