// Our side: the built command line at its default settings.
import assert from "node:assert/strict";
import { saveState } from "../../../extension/models/worker-client.ts";
import { messagesOf, noticesOf, Terminal } from "../../tools/terminal.ts";
import { anchoredCalls, readCalls, searchQuery } from "./calls.ts";
import { type Setup, type Side, Stopwatch } from "./side.ts";

export async function openProduct(setup: Setup): Promise<Side> {
  const terminal = await Terminal.open({ model: setup.model });
  const args = ["--ctx", String(setup.contextSize), ...(setup.thinks ? [] : ["--nothink"])];
  let latest: string | undefined;
  return {
    name: "DS4 Code",
    workspace: terminal.workspace,
    callsFor: (commit) => ({
      search: [["search", { query: searchQuery(commit) }]],
      read: readCalls(commit),
      edit: anchoredCalls(commit, "tag"),
    }),
    async send(prompt, replies, session) {
      const stopwatch = new Stopwatch(setup, replies, terminal.env.PUPPET_LOG);
      terminal.script(() => stopwatch.nextReply());
      const run = await terminal.turn(prompt, {
        args,
        session: session === "same" ? latest : undefined,
        onEvent({ type, message }) {
          if (type === "reasoning") stopwatch.noteReasoning();
          if (message?.role === "assistant") stopwatch.noteReplyEnd();
        },
      });
      assert.equal(run.status, 0, run.stderr);
      for (const { failed, text } of messagesOf(run)) assert.ok(!failed, text);
      // A notice may say that the engine left its drafter out, or read a session again.
      if (noticesOf(run)) console.log(`  DS4 Code says: ${noticesOf(run)}`);
      latest = run.session;
      // The worker would otherwise save by itself once it is idle, in the peer's time.
      await saveState(terminal.home, latest, false);
      return stopwatch.finish(terminal.passes());
    },
    stopEngine: () => terminal.stopWorker(),
    close: () => terminal.close(),
  };
}
