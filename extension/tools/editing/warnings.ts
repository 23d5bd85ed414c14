// An edit that can be made may still be a slip. These checks are guesses, so `@again` overrules them.
import { doubtPlaceholder, doubtShortRange } from "../../edits/edit-checks.ts";
import type { Edited, Hunk } from "../../edits/hunks.ts";
import { applyHunks } from "../../edits/hunks.ts";
import { doubtMarkup, doubtStrayHeader } from "../../edits/other-formats.ts";
import type { Target } from "../../edits/resolve.ts";
import { resolveParts } from "../../edits/resolve.ts";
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

/** All the doubts about an edit, in words for the model. None may be left out, since `@again` overrules them all. */
export function doubtsAbout(proposal: Proposal): string[] {
  const { target, edited } = proposal;
  const damage = doubtStructure(proposal);
  // Where each hunk is a call of its own, the file need not be whole until the last of them.
  const completed = damage === undefined ? undefined : withFollowing(proposal);
  return [
    doubtMarkup(target.file, edited, target.kind),
    doubtStrayHeader(edited, target, target.mode),
    doubtPlaceholder(target.file, edited, target.kind),
    completed && !doubtStructure(completed) ? undefined : damage,
  ].filter((doubt) => doubt !== undefined);
}

function doubtStructure({ target: { file }, hunks, edited, grammar }: Proposal): string | undefined {
  // Where blocks have an end of their own, a range that is too short shows as a syntax error.
  const hasBlockEnds = grammar !== undefined && grammar.name !== "python";
  return (
    (grammar && doubtSyntax(file, edited, grammar)) ??
    (hasBlockEnds ? undefined : doubtShortRange(hunks, file))
  );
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
