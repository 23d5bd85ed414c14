// The agents that are compared. Each is a command line that prints a JSON event on each line.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import getPort from "get-port";
import { installationAt } from "../../../extension/base/paths.ts";
import { stopWorker } from "../../../extension/models/worker-client.ts";
import { DIST } from "../../../scripts/lib/project.ts";
import { Folder } from "../../tools/folder.ts";
import { llamaServer } from "../../tools/llama-programs.ts";

export interface Limits {
  readonly replies: number;
  readonly tokens: number;
}

export interface Attempt {
  readonly replies: number;
  /** Those that the model generated. */
  readonly tokens: number;
  readonly seconds: number;
  readonly transcript: string;
}

export interface Agent {
  attempt(prompt: string, folder: string, limits: Limits): Promise<Attempt>;
  close(): Promise<void>;
}

/** What one event adds to an attempt. `streamed` is the size of the reply so far, and `reply` its final size. */
interface Progress {
  readonly line?: string;
  readonly streamed?: number;
  readonly reply?: number;
}

/** A weak model may never finish, so every agent is interrupted at the same limits. */
async function watch(args: string[], options: object, limits: Limits, read: (event) => Progress | undefined) {
  const began = performance.now();
  const child = spawn(installationAt(DIST).node, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const ended = Promise.all([text(child.stderr), once(child, "close")]);
  const lines = [];
  let [replies, tokens, unfinished] = [0, 0, 0];
  for await (const json of createInterface(child.stdout)) {
    if (child.killed) continue;
    const { line, streamed, reply } = read(JSON.parse(json)) ?? {};
    if (line) lines.push(line);
    if (streamed !== undefined) unfinished = streamed;
    if (reply !== undefined) [replies, tokens, unfinished] = [replies + 1, tokens + reply, 0];
    if (unfinished > 0 && (replies >= limits.replies || tokens + unfinished > limits.tokens)) {
      lines.push("[interrupted at the benchmark's limit]");
      child.kill("SIGINT");
    }
  }
  const [errors] = await ended;
  const seconds = (performance.now() - began) / 1000;
  return { replies, tokens: tokens + unfinished, seconds, transcript: [...lines, errors].join("\n") };
}

const describeCall = (call) => `call: ${call.name} ${JSON.stringify(call.arguments)}`;

/** `flags` name the model and the edit mode. Commands are refused, as they are on the command line by default. */
export function ours(flags: string[], home: string, dist = DIST): Agent {
  return {
    attempt(prompt, cwd, limits) {
      const args = [join(dist, "cli.js"), "--json", "-p", prompt, ...flags];
      let [promptTokens, decoded] = [undefined, 0];
      return watch(args, { cwd, env: { ...process.env, DS4_CODE_HOME: home } }, limits, (event) => {
        if (event.type === "prefill") promptTokens = event.cached + event.total;
        if (event.type === "decoded") return { streamed: (decoded = event.tokens) };
        if (event.type !== "message") return undefined;
        const { role, text, calls, usage, served } = event.message;
        if (role !== "assistant") return { line: `${role}: ${text}` };
        const before = served?.promptTokens ?? promptTokens;
        const line = [`assistant: ${text}`, ...calls.map(describeCall)].join("\n");
        const kept = before === undefined ? 0 : usage.tokens - before;
        // A call that was stopped early leaves the context, but it was generated.
        return { line, reply: served ? kept : Math.max(kept, decoded) };
      });
    },
    close: async () => void (await stopWorker(home)),
  };
}

/** Writes pi's settings for a server into `home`. Returns the flags that make it use them, and print events. */
export function configurePi(server: { endpoint: string; model: string }, home: string): string[] {
  const provider = {
    baseUrl: server.endpoint,
    api: "openai-completions",
    apiKey: "DS4_API_KEY" in process.env ? "$DS4_API_KEY" : "none",
    compat: { supportsDeveloperRole: false, supportsReasoningEffort: false },
    models: [{ id: server.model }],
  };
  new Folder(home).write("models.json", JSON.stringify({ providers: { benchmark: provider } }));
  return [
    "--offline",
    "--mode",
    "json",
    "--agent-dir",
    home,
    "--provider",
    "benchmark",
    "--model",
    server.model,
  ];
}

/**
 * pi with its own prompt, and its file tools. It gets no shell, as ours gets none.
 * With `attaches`, it is handed the files that the prompt names, as its user can do with `@FILE`.
 */
export function pi(
  program: string,
  server: { endpoint: string; model: string },
  home: string,
  attaches: boolean,
): Agent {
  const flags = [...configurePi(server, home), "--no-session", "--tools", "read,edit,write"];
  return {
    attempt(prompt, cwd, limits) {
      const named = attaches ? (prompt.match(/[\w/]+\.\w+/g) ?? []) : [];
      const files = named.filter((name) => existsSync(join(cwd, name))).map((name) => `@${name}`);
      let chunks = 0;
      return watch([program, ...flags, "-p", ...files, prompt], { cwd }, limits, ({ type, message }) => {
        if (type === "message_update") return { streamed: ++chunks };
        if (type !== "message_end" || !Array.isArray(message.content)) return undefined;
        chunks = 0;
        const parts = message.content.map((part) =>
          part.type === "toolCall" ? describeCall(part) : part.text,
        );
        const line = `${message.role}: ${parts.join("\n")}${message.errorMessage ?? ""}`;
        return { line, reply: message.role === "assistant" ? message.usage.output : undefined };
      });
    },
    close: () => Promise.resolve(),
  };
}

/** `llama-server` on loopback. `flags` name the model. */
export async function serve(flags: string[], { program, env }: { program?: string; env?: object } = {}) {
  const port = await getPort({ host: "127.0.0.1" });
  const address = ["--host", "127.0.0.1", "--port", String(port), "--parallel", "1"];
  const server = spawn(program ?? (await llamaServer("benchmarks")), [...address, ...flags], {
    env: { ...process.env, ...env },
    stdio: ["ignore", "ignore", "pipe"],
  });
  let log = "";
  server.stderr.on("data", (chunk) => (log = `${log}${chunk}`.slice(-2000)));
  const exited = once(server, "exit");
  while (!(await fetch(`http://127.0.0.1:${port}/health`).catch(() => undefined))?.ok) {
    assert.equal(server.exitCode ?? server.signalCode, null, `llama-server did not start:\n${log}`);
    await sleep(20);
  }
  return { endpoint: `http://127.0.0.1:${port}/v1`, close: () => (server.kill(), exited) };
}
