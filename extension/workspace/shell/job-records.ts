// Stores how each of a session's jobs stands, in a file beside its output, for other windows and for after a reload.
import { writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { isClaimAlive } from "../../base/lock.ts";
import { OWNER_ONLY_FILE } from "../../base/paths.ts";
import { commandStatus } from "../../sessions/tool-details.ts";

const jobRecord = z.object({
  status: commandStatus,
  exitCode: z.number().optional(),
  /** The user pressed this job's own Stop button. */
  isStoppedByUser: z.boolean(),
  /** Unix milliseconds. */
  startedAt: z.number(),
  /** While the job runs, this identifies the process of the window or command line that runs it. */
  owner: z.string().optional(),
});

export type JobRecord = z.infer<typeof jobRecord>;

/** The write is synchronous, so that it is done before a closing window exits or a session is deleted. */
export function writeJobRecord(folder: string, id: number, record: JobRecord): void {
  try {
    writeFileSync(join(folder, `${id}.json`), JSON.stringify(record), { mode: OWNER_ONLY_FILE });
  } catch {
    // A full disk must not fail the command. After a reload, its card will say only that it has ended.
  }
}

/** Resolves with undefined if there is no record, or none that can be read. */
export async function readJobRecord(folder: string, id: number): Promise<JobRecord | undefined> {
  const record = await readFile(join(folder, `${id}.json`), "utf8")
    .then((text) => jobRecord.parse(JSON.parse(text)))
    .catch(() => undefined);
  // A job ends with its owner, which may have crashed before it could write that down.
  return record?.owner && !(await isClaimAlive(record.owner)) ? { ...record, status: "stopped" } : record;
}
