// Resolves the hunks of the `tag` and `crc` modes against what the model was shown.
import type { WrittenHunk } from "./changes.ts";
import type { FileText } from "./file-text.ts";
import type { Hunk } from "./hunks.ts";
import type { Location, Recollection } from "./recollection.ts";
import { Refusal } from "./refusal.ts";

const MAX_REPORTED = 5;
const EXPLANATIONS = {
  "wrong-tag": "no line that you were shown has this number and tag",
  "past-the-end": "the file ends before that",
  unseen: "you have not read all of these lines in full",
  changed: "these lines, or those next to them, changed since you saw them",
  ambiguous: "you saw two different lines under this anchor",
};

type Finding = Location | { readonly problem: "past-the-end"; readonly near: readonly WrittenHunk[] };

export function resolveTagged(written: readonly WrittenHunk[], memory: Recollection): Hunk[] {
  return resolve(written, (hunk) => memory.locate(hunk));
}

export function resolveNumbered(
  written: readonly WrittenHunk[],
  crc: string,
  file: FileText,
  memory: Recollection,
): Hunk[] {
  if (crc.trim().toLowerCase().padStart(8, "0") !== file.crc) {
    const message = "That is not the file's crc: it changed since you saw it, and lines may have moved.";
    throw new Refusal(message, written.slice(0, MAX_REPORTED));
  }
  return resolve(written, (hunk) => {
    if (hunk.end > file.lineCount) return { problem: "past-the-end", near: [hunk] };
    return memory.hasSeen(hunk) ? { found: hunk } : { problem: "unseen", near: [hunk] };
  });
}

function resolve(written: readonly WrittenHunk[], locate: (hunk: WrittenHunk) => Finding): Hunk[] {
  const hunks: (Hunk & { header: string })[] = [];
  const failures: Refusal[] = [];
  for (const hunk of written) {
    const { header, inserts, lines } = hunk;
    const finding = hunk.end === 0 ? { found: hunk } : locate(hunk);
    if ("found" in finding) {
      const { start, end } = finding.found;
      hunks.push({ header, start: inserts ? end : start, end, lines });
    } else {
      failures.push(new Refusal(`${header}: ${EXPLANATIONS[finding.problem]}.`, finding.near));
      if (failures.length === MAX_REPORTED) break;
    }
  }
  if (failures.length > 0) {
    const messages = failures.map(({ message }) => message);
    throw new Refusal(
      messages.join("\n"),
      failures.flatMap(({ show }) => show),
    );
  }

  hunks.sort((a, b) => a.start - b.start || a.end - b.end);
  hunks.forEach((hunk, index) => {
    const previous = hunks[index - 1];
    if (previous && previous.end > hunk.start)
      throw new Refusal(`${previous.header} and ${hunk.header} overlap. Make them one hunk.`);
  });
  return hunks;
}
