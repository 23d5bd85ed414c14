// Tells the model of jobs that were stopped behind its back, so that it does not count on a server that is gone.
import type { Entry, NewEntry } from "../sessions/entries.ts";
import type { Jobs } from "../workspace/shell/jobs.ts";

/** Gives the notes that are due. Each note's details name its job, so the journal shows what the model has been told. */
export async function notesOnStoppedJobs(entries: readonly Entry[], jobs: Jobs): Promise<NewEntry[]> {
  const latestReports = new Map(
    entries.flatMap(({ role, time, details }) =>
      details?.kind === "command" && details.job !== undefined
        ? [[details.job, { role, time, status: details.status }] as const]
        : [],
    ),
  );
  const notes: NewEntry[] = [];
  for (const [job, { role, time, status }] of latestReports) {
    const record = role === "tool" ? await jobs.lookUp(job, time) : undefined;
    // A result that says "stopped" does not say by whom, and the model might simply run the command again.
    if (record?.status !== "stopped" || (status === "stopped" && !record.isStoppedByUser)) continue;
    const text = record.isStoppedByUser
      ? `The user stopped job ${job}.`
      : `Job ${job} was stopped, by the user or because the window closed.`;
    notes.push({ role: "note", text, details: { kind: "command", status: "stopped", job } });
  }
  return notes;
}
