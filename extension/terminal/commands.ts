import { sessionSetup } from "../agent/session-setup.ts";
import { surveyMachine } from "../models/machine/survey.ts";
import { stopWorker } from "../models/worker-control.ts";
import { installationAt } from "../base/paths.ts";
import { importDs4Session } from "../sessions/ds4-import.ts";
import type { SessionSummary } from "../sessions/listing.ts";
import { SessionStore } from "../sessions/store.ts";
import type { CommandLine } from "./arguments.ts";
import { describeModels, downloadOffer } from "./default-model.ts";
import { printable } from "./output.ts";

export async function runCommand(line: CommandLine, home: string, dist: string): Promise<void> {
  const output = await outputOf(line, home, dist);
  if (output) console.log(output);
}

async function outputOf(line: CommandLine, home: string, dist: string): Promise<string> {
  const store = new SessionStore(home);
  const survey = () => surveyMachine(home, installationAt(dist));
  switch (line.kind) {
    case "list":
      return (await store.list())
        .map((summary) => (line.json ? JSON.stringify(summary) : row(summary)))
        .join("\n");
    case "strip":
      return `Stripped ${await store.strip(line.target)}`;
    case "del":
      return `Deleted ${await store.delete(line.target)}`;
    case "import": {
      const { id, isNew } = await importDs4Session(store, line.target, sessionSetup("tag"));
      return `${isNew ? "Imported" : "Already imported:"} ${id}`;
    }
    case "models":
      return describeModels(await survey());
    case "download":
      return downloadOffer(home, await survey(), line.target, line.yes);
    case "stop":
      return (await stopWorker(home)) ? "The engine has stopped." : "The engine is not running.";
  }
}

function row({
  id,
  updated,
  tokens,
  journalBytes,
  kvBytes,
  instantOn,
  title,
  problem,
}: SessionSummary): string {
  return [
    id.slice(0, 8),
    new Date(updated).toLocaleString("sv", { dateStyle: "short", timeStyle: "short" }),
    `${tokens} tokens`.padStart(14),
    `${((journalBytes + kvBytes) / 1e6).toFixed(1)} MB`.padStart(10),
    instantOn ? "saved KV" : "        ",
    printable(problem ?? title.slice(0, 60)),
  ].join("  ");
}
