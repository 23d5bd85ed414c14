// Checks an edit that can be applied for signs of a mistake. The checks are heuristics, so `@again` overrides them.
import {
  checkPlaceholders,
  checkShortRange,
  checkStrayHeaders,
  checkStrayMarkup,
} from "../../edits/edit-checks.ts";
import { applyHunks, type EditOutcome, type Hunk } from "../../edits/hunks.ts";
import { type EditTarget, resolveParts } from "../../edits/resolve.ts";
import type { Grammar } from "../syntax/grammars.ts";
import { checkSyntax } from "../syntax/syntax-check.ts";

export interface Replacement {
  readonly old: string;
  readonly new: string;
}

export interface ProposedEdit {
  readonly target: EditTarget;
  readonly hunks: readonly Hunk[];
  readonly edited: EditOutcome;
  readonly grammar?: Grammar;
  /** The replacements that the same reply makes next in this file. */
  readonly following: readonly Replacement[];
}

/** Returns every warning about an edit. The model must see all of them, because one `@again` overrides them all. */
export function findWarnings(proposed: ProposedEdit): string[] {
  const { target, edited } = proposed;
  const structureWarning = checkStructure(proposed);
  // In `replace` mode each hunk is a call of its own, so the syntax has to be valid only after the last call.
  const completed = structureWarning === undefined ? undefined : withFollowing(proposed);
  return [
    checkStrayMarkup(target.file, edited, target.kind),
    checkStrayHeaders(edited, target, target.mode),
    checkPlaceholders(target.file, edited, target.kind),
    completed && !checkStructure(completed) ? undefined : structureWarning,
  ].filter((warning) => warning !== undefined);
}

function checkStructure({ target: { file }, hunks, edited, grammar }: ProposedEdit): string | undefined {
  // In a language that closes its blocks, the syntax check already catches a range that stops short.
  const hasBlockEnds = grammar !== undefined && grammar.name !== "python";
  return (
    (grammar && checkSyntax(file, edited, grammar)) ??
    (hasBlockEnds ? undefined : checkShortRange(hunks, file))
  );
}

/** Combines an edit with those that follow it. Returns undefined if none follows, or if one of them would fail. */
function withFollowing(proposed: ProposedEdit): ProposedEdit | undefined {
  const { target, edited, following } = proposed;
  if (following.length === 0) return undefined;
  let { file } = edited;
  for (const replacement of following) {
    const [resolved] = resolveParts([replacement], { ...target, file }).valid;
    if (!resolved) return undefined;
    file = applyHunks(file, [resolved.hunk]).file;
  }
  const hunks = [{ start: 0, end: target.file.lineCount, lines: file.lines() }];
  return { ...proposed, hunks, edited: applyHunks(target.file, hunks) };
}
