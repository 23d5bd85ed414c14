// Gathers what a command needs to know about the tree, in one pass over it.
import { dirname, join } from "node:path";
import { checkoutRootOf, gitFolderOf, readTextOrEmpty } from "../git-files.ts";
import { RULE_NAMES } from "./classifier.ts";
import { type Entry, hasCopy, identityOf, lstatIfPresent, outermost } from "./entry.ts";
import type { FileTree } from "./file-tree.ts";
import { excludeFileOf } from "./ignore-rules.ts";
import { contentHash } from "./pack-store.ts";

/** Hashes of all that the entries' roles depend on: the ignore rules, and the state of git's indexes. */
export interface RoleBasis {
  readonly rules: string;
  readonly tracked: string;
}

export interface TreeSurvey {
  /** The entries that commands must not write to. None is inside another. */
  readonly notCopied: readonly Entry[];
  /** The top folders of the git checkouts in and around the workspace. */
  readonly checkouts: string[];
  readonly basis: RoleBasis;
}

export function surveyOf({ entries, tops }: FileTree): TreeSurvey {
  const [notCopied, ruleFiles]: [Entry[], Entry[]] = [[], []];
  for (const entry of entries) {
    const { role, parent } = entry;
    if (entry.isRemoved || parent?.role === "uncopied") continue;
    const lacksCopy = role === "uncopied" || (role === "copied" && (!hasCopy(entry) || entry.isIncomplete));
    if (lacksCopy && !entry.isAgents) notCopied.push(entry);
    if (RULE_NAMES.has(entry.name)) ruleFiles.push(entry);
  }
  const checkouts = [
    ...new Set([
      ...tops.flatMap(({ path }) => checkoutRootOf(path) ?? []),
      ...ruleFiles.filter(({ role }) => role === "git").map(({ path }) => dirname(path)),
    ]),
  ];
  return { notCopied: outermost(notCopied), checkouts, basis: basisOf(ruleFiles, checkouts, tops) };
}

function basisOf(
  ruleFiles: readonly Entry[],
  checkouts: readonly string[],
  tops: readonly Entry[],
): RoleBasis {
  const rules = ruleFiles.map((file) => [
    file.path,
    file.name === ".gitignore" && (file.blob?.hash ?? identityOf(file)),
  ]);
  const outerFiles = checkouts.map(excludeFileOf);
  for (const { path } of tops) {
    const checkout = checkoutRootOf(path) ?? path;
    for (let folder = path; folder !== checkout;)
      outerFiles.push(join((folder = dirname(folder)), ".gitignore"));
  }
  const tracked = checkouts.map((checkout) => lstatIfPresent(join(gitFolderOf(checkout), "index"))?.ctimeMs);
  const digest = (value: unknown) => contentHash(Buffer.from(JSON.stringify(value)));
  return { rules: digest([rules, outerFiles.map(readTextOrEmpty)]), tracked: digest(tracked) };
}
