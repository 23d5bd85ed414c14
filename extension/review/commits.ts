// Drops the pending changes that git has dealt with, so that Reject cannot write old lines into another version.
import { differences } from "../edits/differences.ts";
import { areEqual } from "../edits/lines.ts";
import type { FileAdapter } from "../workspace/file-adapter.ts";
import { type Head, Repository } from "../workspace/git.ts";
import { type Change, type FileChanges, linesOf, withUnixEndings } from "./changes.ts";
import type { PendingFile } from "./pending-file.ts";

/** A file's repository, and the commit that is checked out in it. */
export interface Checkout {
  readonly repository: Repository;
  readonly head: Head | undefined;
}

/** A file's text in two commits. It is undefined in a commit that does not have the file. */
export interface Committed {
  /** The commit that was checked out when the review last looked. */
  readonly then: string | undefined;
  readonly now: string | undefined;
  readonly isOtherBranch: boolean;
}

export async function checkoutOf(path: string): Promise<Checkout | undefined> {
  const repository = Repository.around(path);
  return repository && { repository, head: await repository.head() };
}

/** Compares the file with git if the head has moved, or if a program has written over a change, as a stash does. */
export async function dropSuperseded(
  file: PendingFile,
  { repository, head }: Checkout,
  adapter: FileAdapter,
) {
  const textAt = async (commit: Head | undefined) => {
    const bytes = await repository.bytesAt(commit, file.path);
    return (
      bytes &&
      adapter
        .codecFor(file.path, file.form?.encoding)
        .decode(bytes)
        .catch(() => "")
    );
  };
  const wasOverwritten = file.review.changes.some(({ touched }) => touched === "on-disk");
  if (file.isPending && (file.head?.commit !== head?.commit || wasOverwritten)) {
    const [then, now] = await Promise.all([textAt(file.head), textAt(head)]);
    if (then === undefined && now !== undefined) file.move = undefined;
    file.drop(
      supersededChanges(file.review, { then, now, isOtherBranch: file.head?.branch !== head?.branch }),
    );
  }
  file.head = head;
}

/** Returns the changes that were committed or stashed, or that lie where a checkout or a pull brought other text. */
export function supersededChanges(review: FileChanges, { then, now, isOtherBranch }: Committed): Change[] {
  const [inOld, inNew] = [counterpartsIn(then, review), counterpartsIn(now, review)];
  return review.changes.filter((change) => {
    if (then !== now && !areEqual(inOld(change), inNew(change))) return true;
    const lines = withUnixEndings(review.lines.slice(change.start, change.end));
    return change.touched === "on-disk" && (isOtherBranch || areEqual(lines, inNew(change)));
  });
}

/** Returns a function that finds the lines that `text`, another version of the file, has in a change's place. */
function counterpartsIn(
  text: string | undefined,
  review: FileChanges,
): (change: Change) => readonly string[] {
  const other = withUnixEndings(linesOf(text));
  const edits = differences(withUnixEndings(review.lines), other);
  return (change) => {
    let { start, end } = change;
    for (const { before, after } of edits) {
      if (before.start > change.end) break;
      if (before.end < change.start) start = after.end + (change.start - before.end);
      else if (before.start <= change.start) start = after.start;
      end = after.end + Math.max(0, change.end - before.end);
    }
    return other.slice(start, end);
  };
}
