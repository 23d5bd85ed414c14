// The first release stored some facts only in the wording of a message. They are put into fields as a journal is
// read, so that no other code depends on wording. The file itself stays as it is.
import type { JournalRecord } from "./entries.ts";

const MODE_NOTE = /^Plan mode is (on|off)\./;
const INSTRUCTIONS_NOTE =
  /^(The user's standing instructions|Instructions for the files in and below .*):(?=\n)/;
/** A refusal is a call's result, or a note if the call was stopped while it streamed. */
const REFUSED_EDIT = /^(None of your last reply's calls ran\. )?Nothing was changed\./;

/** Returns the records that the current release would have written in place of this one. */
export function migrate(record: JournalRecord): JournalRecord[] {
  if ("set" in record || record.details) return [record];
  const mayBeRefusal = record.role === "tool" ? record.failed : record.role === "note" && !record.compaction;
  if (mayBeRefusal && REFUSED_EDIT.test(record.text))
    return [{ ...record, details: { kind: "refusedEdit" } }];
  if (record.role !== "note" || record.mode || record.instructions) return [record];
  const planning = MODE_NOTE.exec(record.text)?.[1];
  if (planning) {
    const mode = planning === "on" ? "plan" : "ask";
    return [{ set: { mode } }, { ...record, mode }];
  }
  const instructions = INSTRUCTIONS_NOTE.exec(record.text)?.[0];
  return [instructions ? { ...record, instructions } : record];
}
