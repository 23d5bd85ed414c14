// An edit that can be made may still be a slip. These checks are guesses, so `@again` overrules them.
import { doubtPlaceholder, doubtShortRange } from "../edits/edit-checks.ts";
import type { Edited, Hunk } from "../edits/hunks.ts";
import { applyHunks } from "../edits/hunks.ts";
import { doubtMarkup } from "../edits/other-formats.ts";
import type { Target } from "../edits/resolve.ts";
import { resolveParts } from "../edits/resolve.ts";
import type { Grammar } from "../syntax/grammars.ts";
import { doubtSyntax } from "../syntax/syntax-check.ts";

export interface Replacement {
  readonly old: string;
  readonly new: string;
}

export interface Proposal {
  readonly target: Target;
  readonly hunks: readonly Hunk[];
  readonly edited: Edited;
  readonly grammar?: Grammar;
  /** Those that the same reply makes next in this file. */
  readonly following: readonly Replacement[];
}

/** The first doubt about an edit, in words for the model. */
export function doubtAbout(proposal: Proposal): string | undefined {
  const { target, edited } = proposal;
  const slip =
    doubtMarkup(target.file, edited, target.kind) ?? doubtPlaceholder(target.file, edited, target.kind);
  if (slip) return slip;
  const damage = doubtStructure(proposal);
  // Where each hunk is a call of its own, the file need not be whole until the last of them.
  const completed = damage === undefined ? undefined : withFollowing(proposal);
  return completed && !doubtStructure(completed) ? undefined : damage;
}

function doubtStructure({ target: { file }, hunks, edited, grammar }: Proposal): string | undefined {
  return (grammar && doubtSyntax(file, edited, grammar)) ?? doubtShortRange(hunks, file);
}

/** The edit and those that follow it, as one. Nothing if none follows, or if one would fail. */
function withFollowing(proposal: Proposal): Proposal | undefined {
  const { target, edited, following } = proposal;
  if (following.length === 0) return undefined;
  let { file } = edited;
  for (const replacement of following) {
    const [resolved] = resolveParts([replacement], { ...target, file }).sound;
    if (!resolved) return undefined;
    file = applyHunks(file, [resolved.hunk]).file;
  }
  const hunks = [{ start: 0, end: target.file.lineCount, lines: file.lines() }];
  return { ...proposal, hunks, edited: applyHunks(target.file, hunks) };
}
