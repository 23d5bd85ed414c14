import type { PendingFile } from "../../review/pending-file.ts";
import type { Head } from "../../workspace/git.ts";
import { Repository } from "../../workspace/git.ts";
import { codecFor } from "../workspace/open-file.ts";

/** Where a file's repository stands. */
export interface Checkout {
  readonly repository: Repository;
  readonly head: Head | undefined;
}

export async function checkoutOf(path: string): Promise<Checkout | undefined> {
  const repository = Repository.around(path);
  return repository && { repository, head: await repository.head() };
}

/** Lets go of the changes that were committed, stashed or checked out over. */
export async function holdAgainst(checkout: Checkout | undefined, file: PendingFile): Promise<void> {
  if (!checkout) return;
  const { repository, head: now } = checkout;
  const then = file.head;
  const hasMoved = then?.commit !== now?.commit;
  const wasOverwritten = file.review.changes.some(({ touched }) => touched === "on-disk");
  if (!file.isPending || !(hasMoved || wasOverwritten)) {
    file.heldAgainst(now);
    return;
  }

  const textAt = async (head: Head | undefined) => {
    const bytes = await repository.bytesAt(head, file.path);
    return (
      bytes &&
      codecFor(file.path, file.form?.encoding)
        .decode(bytes)
        .catch(() => "")
    );
  };
  const [old, current] = await Promise.all([textAt(then), textAt(now)]);
  if (old === undefined && current !== undefined) file.move = undefined;
  file.heldAgainst(now, { then: old, now: current, isOtherBranch: then?.branch !== now?.branch });
}
