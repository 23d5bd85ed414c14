import { realpath, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { Agent } from "../agent/agent.ts";
import { History } from "../review/history.ts";
import { profileOf } from "../models/catalogue/profiles.ts";
import { installationAt } from "../base/paths.ts";
import { SessionStore } from "../sessions/store.ts";
import type { PromptLine } from "./arguments.ts";
import { DiskWorkspace } from "../review/disk-workspace.ts";
import { terminalToolset } from "./toolset.ts";
import { modelFor } from "./model-choice.ts";
import { printable, printJson, TextPrinter } from "./output.ts";

const EXIT_STATUS = { finished: 0, failed: 1, stopped: 130 };

/** Runs one turn, and resolves with the exit status. */
export async function runPrompt(line: PromptLine, home: string, dist: string): Promise<number> {
  const installation = installationAt(dist);
  const store = new SessionStore(home);
  const workspace = new DiskWorkspace(await folderAt(line.cwd), home);
  const session = line.session === undefined ? undefined : await store.open(line.session);
  const toolset = terminalToolset(line, home, dist);
  const profile = profileOf(line.model ?? "");
  const agent = new Agent(
    {
      store,
      model: await modelFor(line, session, home, installation),
      workspace,
      toolset,
      installation,
      settings: () => ({ ...profile, editMode: line.editMode ?? profile.editMode, thinking: line.thinking }),
    },
    session,
  );
  for (const problem of session?.problems ?? []) console.error(`ds4-code: ${problem}`);
  if (session && agent.isElsewhere) {
    if (!line.yes) {
      throw new Error(
        `This session belongs to ${session.folders.join(", ")}. Give that as --cwd, or add --yes to continue it here.`,
      );
    }
    await agent.continueHere();
  }
  if (agent.mode === "plan")
    console.error("ds4-code: This session leaves plan mode, and may now edit files.");
  agent.mode = line.yes ? "everything" : "ask";

  const printer = new TextPrinter();
  agent.subscribe(line.json ? printJson : (event) => printer.print(event));
  // A second Ctrl+C finds no listener, and ends the process at once.
  process.once("SIGINT", () => agent.stop()).once("SIGTERM", () => agent.stop());
  const end = await agent.send({ text: line.text });
  await toolset.close();
  // What is not forgotten now will be after the next turn.
  await new History(home).prune().catch(() => undefined);
  if (end.outcome === "failed") console.error(`ds4-code: ${printable(end.message)}`);
  return EXIT_STATUS[end.outcome];
}

async function folderAt(path: string): Promise<string> {
  const found = await stat(path).catch(() => undefined);
  if (!found?.isDirectory()) throw new Error(`The workspace ${resolve(path)} is not a folder.`);
  return realpath(path);
}
