// Expands an edit's `@copy` lines into lines that the model was shown, so that it can move code without retyping it.
import { FileText } from "../../edits/file-text.ts";
import { type AnchoredMode, type CopyDirective, headerProblem } from "../../edits/headers.ts";
import { indentOf, isBlank } from "../../edits/lines.ts";
import { EditRefusal } from "../../edits/refusal.ts";
import { copiedLines } from "../../edits/resolve-anchored.ts";
import { type ResolvedPath, resolvePath } from "../../workspace/paths.ts";
import type { ToolContext } from "../tool.ts";

const FORMS = { tag: "@copy PATH 10:tk-40:ab", crc: "@copy PATH 10-40" };

/** Returns the lines that a `@copy` in an edit of `target` stands for. Throws a `Refusal`. */
export async function expandCopy(
  { path: given, anchors, shift }: CopyDirective,
  target: ResolvedPath,
  mode: AnchoredMode,
  { workspace, seenFiles, previousVersions }: ToolContext,
): Promise<string[]> {
  if (!anchors || headerProblem({ ...anchors, inserts: false, rest: "" }, mode))
    throw new EditRefusal(
      `Write @copy as ${FORMS[mode]}. The path may be left out, and +2 or -4 may follow.`,
    );
  const { path, label } = given === undefined ? target : resolvePath(workspace.folders, given);
  const name = `@copy of line ${anchors.start + 1} of ${label}`;
  // Only a file that has been shown is read, so a copy needs no approval of its own.
  const version = seenFiles.versionOf(path);
  if (version === undefined) throw new EditRefusal(`${name}: you have not read that file.`);

  let firstRefusal: EditRefusal | undefined;
  // Earlier versions of the file are tried too, because a move may have deleted the lines before copying them.
  for (const text of [(await workspace.read(path))?.text ?? "", ...previousVersions.of(path)]) {
    const file = new FileText(text);
    try {
      return reindent(
        copiedLines(anchors, version, mode, { file, resolver: seenFiles.resolverFor(path, file) }),
        shift,
      );
    } catch (error) {
      if (!(error instanceof EditRefusal)) throw error;
      firstRefusal ??= error;
    }
  }
  throw new EditRefusal(
    `${name}: ${firstRefusal?.message}.`,
    path === target.path ? firstRefusal?.linesToShow : [],
  );
}

/** Changes the indentation by `shift` spaces, or by that many tabs if the lines are indented with tabs. */
function reindent(lines: readonly string[], shift: number): string[] {
  const unit = lines.some((line) => line.startsWith("\t")) ? "\t" : " ";
  return lines.map((line) => {
    if (isBlank(line)) return line;
    return shift > 0 ? unit.repeat(shift) + line : line.slice(Math.min(-shift, indentOf(line).length));
  });
}
