// llama-server, driven as today's agents drive it: chat completions, numbered reads, an old/new call for each hunk.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { sessionSetup } from "../../../extension/agent/session-setup.ts";
import { llamaSource } from "../../../scripts/lib/llama.ts";
import { llamaServer } from "../../tools/llama-programs.ts";
import { startPuppet, toolCalls } from "../../tools/puppet.ts";
import { decodingPasses, sum } from "../measuring.ts";
import { type Call, readCalls, replaceCalls } from "./calls.ts";
import { type Commit, linesOf } from "./commits.ts";
import { attachment, CONTEXT_SIZE, readResults, searchCall, type Side } from "./scenario.ts";

/** On V4 the server can go back only to a checkpoint, and takes its first this many tokens before a prompt's end. */
const CHECKPOINT_DISTANCE = 516;
/** That puts it at the system prompt's end: the peer's best case. After a shorter message, each chat rereads up to 500 tokens. */
const WARM_UP_WORDS = CHECKPOINT_DISTANCE - 6;

export async function startPeer(model: string, threads: number, options: string[]): Promise<Side> {
  let script = "";
  const puppet = await startPuppet(() => script);
  const socketPath = join(puppet.folder, "server.sock");
  const template = join(
    await llamaSource(),
    "models",
    "templates",
    "deepseek-ai-DeepSeek-V4-Flash-0731.jinja",
  );
  const line = `--host ${socketPath} --parallel 1 --threads ${threads} --ctx-size ${CONTEXT_SIZE}`.split(" ");
  const server = spawn(
    await llamaServer("benchmarks"),
    ["--model", model, "--chat-template-file", template, ...line, ...options],
    {
      env: { ...process.env, ...puppet.env },
      stdio: "ignore",
    },
  );
  const exited = once(server, "exit");

  async function call(path: string, body?: object) {
    const sent = request({ socketPath, path, method: body ? "POST" : "GET" }).end(
      body && JSON.stringify(body),
    );
    return json((await once(sent, "response"))[0]);
  }
  while ((await call("/health").catch(() => ({}))).status !== "ok") {
    assert.equal(server.exitCode, null, "llama-server did not start");
    await sleep(100);
  }

  const { system, tools } = sessionSetup("replace");
  async function ask(messages: object[], calls: Call[]) {
    script = calls.length > 0 ? toolCalls(...calls) : "";
    const before = puppet.passes().length;
    const began = performance.now();
    const { choices, timings } = await call("/v1/chat/completions", {
      messages: [{ role: "system", content: system }, ...messages],
      tools: tools.map((tool) => ({ type: "function", function: tool })),
      parallel_tool_calls: true,
      chat_template_kwargs: { thinking: false, enable_thinking: false },
    });
    const ms = performance.now() - began;
    const { message } = choices[0];
    assert.deepEqual(
      message.tool_calls?.map(({ function: { name } }) => name) ?? [],
      calls.map(([name]) => name),
    );
    const passes = puppet.passes().slice(before);
    return {
      message,
      whole: { ms, passes },
      tokens: timings.predicted_n,
      cached: timings.cache_n,
      promptLength: timings.cache_n + timings.prompt_n,
      generating: { ms: timings.predicted_ms, passes: decodingPasses(passes) },
    };
  }
  const { promptLength } = await ask([{ role: "user", content: "word ".repeat(WARM_UP_WORDS) }], []);

  async function open(commit: Commit) {
    const content = `${attachment(commit, "replace")}\n\n${commit.subject}`;
    const reply = await ask([{ role: "user", content }], replaceCalls(commit));
    assert.ok(reply.cached >= promptLength - CHECKPOINT_DISTANCE, "the peer read its system prompt again");
    return reply;
  }

  async function cold(commit: Commit) {
    const steps = [
      { calls: [searchCall(commit)], results: [searchResult(commit)] },
      { calls: readCalls(commit), results: readResults(commit, "replace") },
      { calls: replaceCalls(commit), results: [] },
    ];
    const messages: object[] = [{ role: "user", content: commit.subject }];
    const replies = [];
    for (const { calls, results } of steps) {
      const reply = await ask(messages, calls);
      const ids = reply.message.tool_calls.map(({ id }) => id);
      messages.push(
        reply.message,
        ...results.map((content, index) => ({ role: "tool", tool_call_id: ids[index], content })),
      );
      replies.push(reply);
    }
    const whole = {
      ms: sum(replies.map((reply) => reply.whole.ms)),
      passes: replies.flatMap((reply) => reply.whole.passes),
    };
    return { ...replies.at(-1), whole };
  }

  return {
    cold,
    open,
    async close() {
      server.kill();
      await exited;
      puppet.close();
    },
  };
}

function searchResult(commit: Commit): string {
  const [, { query }] = searchCall(commit);
  return commit.files
    .flatMap(({ path, before }) => {
      const hits = linesOf(before).flatMap((line, index) =>
        line.includes(query) ? [`${index + 1} ${line}`] : [],
      );
      return hits.length > 0 ? [path, ...hits] : [];
    })
    .join("\n");
}
