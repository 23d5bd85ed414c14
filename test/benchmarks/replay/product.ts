// Our side: the built command line, and the same agent in this process where an editor's part must be played.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { FileText } from "../../../extension/edits/file-text.ts";
import { shownRecord } from "../../../extension/edits/shown-lines.ts";
import { saveState } from "../../../extension/models/worker-client.ts";
import { withHost } from "../../../extension/terminal/host.ts";
import type { LoadedModel } from "../../../extension/worker/load.ts";
import { DIST } from "../../../scripts/lib/project.ts";
import { toolCalls } from "../../tools/puppet.ts";
import { Terminal } from "../../tools/terminal.ts";
import { anchoredCalls, readCalls, spansToRead } from "./calls.ts";
import type { Commit } from "./commits.ts";
import { attachment, CONTEXT_SIZE, countTokens, searchCall, type Side } from "./scenario.ts";

const AHEAD_TIMEOUT_MS = 600_000;
const args = ["--nothink", "--yes", "--ctx", String(CONTEXT_SIZE)];

export async function startProduct(model: string, tokenizer: LoadedModel): Promise<Side> {
  const terminal = await Terminal.open({ model });
  terminal.script("Ready.");
  const { passes: warmUp, status, stderr } = await terminal.turn("Warm up.", { args });
  assert.equal(status, 0, stderr);
  const prefixLength = warmUp.findLast(({ outputs }) => outputs > 0).position;

  let lastAttachment = "";

  /** Notes when events come. The passes are read afterwards, so that measuring takes no time from the turn. */
  function sequence() {
    const moments = [];
    const before = terminal.passes().length;
    const note = (event) => moments.push({ event, at: performance.now() });
    const finish = () => {
      const applied = moments.findLast(({ event }) => event.message?.role === "tool");
      const reply = moments.findLast(({ event }) => event.message?.calls?.length > 0);
      const read = moments.findLast(({ event, at }) => event.type === "prefill" && at < reply.at);
      const promptLength = read.event.cached + read.event.total;
      const passesWithin = (from: number) =>
        terminal
          .passes()
          .slice(before)
          .filter(({ position }) => position >= from && position < reply.event.message.usage.tokens - 1);
      return {
        whole: { ms: applied.at - moments[0].at, passes: passesWithin(0) },
        generating: { ms: reply.at - read.at, passes: passesWithin(promptLength) },
        tokens: reply.event.message.usage.tokens - promptLength,
      };
    };
    return { note, finish };
  }

  /** Else the worker would save by itself once it is idle, in the peer's time. */
  const save = (session: string) => saveState(terminal.home, session, false);

  async function inWorkspace({ files }: Commit, work) {
    for (const { path, before } of files) terminal.write(path, before);
    const result = await work();
    for (const { path, after } of files) {
      assert.equal(terminal.read(path), after, `${path} was not edited as in the commit`);
      rmSync(join(terminal.workspace, path));
    }
    return result;
  }

  async function cold(commit: Commit) {
    const { note, finish } = sequence();
    terminal.script(
      toolCalls(searchCall(commit)),
      toolCalls(...readCalls(commit)),
      toolCalls(...anchoredCalls(commit, "tag")),
      "Done.",
    );
    const { session } = await terminal.turn(commit.subject, { args, onEvent: note });
    await save(session);
    return finish();
  }

  function open(commit: Commit) {
    const settings = { model, contextSize: CONTEXT_SIZE, editMode: "tag", thinking: "off" };
    const options = { home: terminal.home, dist: DIST, folders: [terminal.workspace], settings };
    return withHost(options, (host) => editInline(commit, host.open()));
  }

  async function editInline(commit: Commit, controller) {
    const { workspace } = terminal;
    await controller.setMode("everything");
    const shown = commit.files.map((file) =>
      shownRecord(join(workspace, file.path), new FileText(file.before), spansToRead(file)),
    );
    const prompt = { text: commit.subject, attachment: attachment(commit, "tag"), shown, isInline: true };

    const end = prefixLength + (await countTokens(tokenizer, prompt.attachment)) - 8;
    const [began, before] = [performance.now(), terminal.passes().length];
    controller.prefetch(prompt);
    // Two commits may start from the same lines, which are then still evaluated.
    const isNew = lastAttachment !== (lastAttachment = prompt.attachment);
    while (
      isNew &&
      !terminal
        .passes()
        .slice(before)
        .some(({ position, tokens }) => position + tokens >= end)
    ) {
      assert.ok(performance.now() - began < AHEAD_TIMEOUT_MS, "nothing was read ahead");
      await sleep(20);
    }
    const aheadMs = performance.now() - began;

    const { note, finish } = sequence();
    terminal.script(toolCalls(...anchoredCalls(commit, "tag")));
    controller.onAgentEvent(note);
    await controller.send(prompt);
    await save(controller.session.id);
    return { ...finish(), aheadMs };
  }

  return {
    cold: (commit) => inWorkspace(commit, () => cold(commit)),
    open: (commit) => inWorkspace(commit, () => open(commit)),
    close: () => terminal.close(),
  };
}
