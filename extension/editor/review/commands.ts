import { isDeepStrictEqual } from "node:util";
import * as vscode from "vscode";
import { type Change, visiblePart } from "../../review/changes.ts";
import type { Review } from "../../review/review.ts";
import type { ReviewTracker } from "../../review/tracker.ts";
import { resolveLinks } from "../../workspace/paths.ts";
import { showingErrors } from "../notify.ts";
import { openAtLine, pathOf, uriOf } from "../workspace/documents.ts";
import type { Approvals } from "./approvals.ts";
import { rangeOf } from "./marks.ts";
import { showDiff } from "./previews.ts";
import type { ReviewUi } from "./ui.ts";

/** A lens passes its file and its change's id, and a title button its file. Keys and the palette use the cursor. */
type Command = (uri: vscode.Uri | undefined, id: string | undefined) => unknown;

export function registerReviewCommands(
  { tracker, operations }: Review,
  ui: ReviewUi,
  approvals: Approvals,
): vscode.Disposable {
  const onFile =
    (run: (path: string, id: string | undefined) => unknown): Command =>
    (uri, id) =>
      uri && run(resolveLinks(uri.fsPath), id);
  const onChange = (run: (path: string, id: string) => unknown) =>
    onFile((path, id = changeAtCursor(tracker, path)?.id) =>
      id ? run(path, id) : vscode.window.setStatusBarMessage("There is no DS4 change at the cursor.", 3000),
    );
  // In the diff of a change that waits for approval, Accept and Reject answer that question instead.
  const answering =
    (isApproved: boolean, otherwise: Command): Command =>
    (uri, id) =>
      approvals.answer(uri, isApproved) || otherwise(uri, id);

  const commands: Record<string, Command> = {
    acceptChange: answering(
      true,
      onChange((path, id) => operations.accept(path, id)),
    ),
    rejectChange: answering(
      false,
      onChange((path, id) => operations.reject(path, id)),
    ),
    acceptFile: answering(
      true,
      onFile((path) => ui.accept(path)),
    ),
    rejectFile: answering(
      false,
      onFile((path) => ui.reject(path)),
    ),
    acceptAll: () => ui.accept(),
    rejectAll: () => ui.reject(),
    showDiff: onFile((path) => ui.showDiff(path)),
    showAllChanges: () => ui.showDiff(),
    nextChange: () => goToChange(tracker, 1),
    previousChange: () => goToChange(tracker, -1),
  };

  // The manifest shows the title buttons and binds the keys by these context keys.
  let published: string[] | undefined;
  const publish = () => {
    const paths = tracker.pending.flatMap(({ path }) => [path, uriOf(path).fsPath]);
    if (isDeepStrictEqual(paths, published)) return;
    published = paths;
    void vscode.commands.executeCommand("setContext", "ds4.pendingPaths", paths);
    void vscode.commands.executeCommand("setContext", "ds4.hasPending", paths.length > 0);
  };
  return vscode.Disposable.from(
    tracker.onDidChange(publish),
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`ds4.${name}`, (given: unknown, id: unknown) =>
        showingErrors(async () => {
          await tracker.settled();
          const uri = given instanceof vscode.Uri ? given : vscode.window.activeTextEditor?.document.uri;
          await run(uri, typeof id === "string" ? id : undefined);
        }),
      ),
    ),
  );
}

function changeAtCursor(tracker: ReviewTracker, path: string): Change | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor || pathOf(editor.document) !== path) return undefined;
  const isAtCursor = (change: Change) =>
    rangeOf(visiblePart(change), editor.document).contains(editor.selection.active);
  return tracker.at(path)?.review.changes.find(isAtCursor);
}

/** Moves to the next or previous change. It continues into other files, and wraps around at the end. */
async function goToChange(tracker: ReviewTracker, direction: 1 | -1): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  const here = {
    path: editor ? resolveLinks(editor.document.uri.fsPath) : "",
    line: editor?.selection.active.line ?? 0,
  };
  const stops = tracker.pending.flatMap((file) => {
    const lines = file.review.changes.map((change) => visiblePart(change).start);
    return (lines.length > 0 ? lines : [0]).map((line) => ({ file, line }));
  });
  if (direction < 0) stops.reverse();
  const lastLine = (editor?.document.lineCount ?? 1) - 1;
  const isAhead = ({ file, line }: (typeof stops)[number]) =>
    direction * (file.path.localeCompare(here.path) || Math.min(line, lastLine) - here.line) > 0;
  const stop = stops.find(isAhead) ?? stops[0];
  if (!stop) return;
  if (stop.file.kind === "deleted") return showDiff(stop.file);
  await openAtLine(stop.file.path, stop.line);
}
