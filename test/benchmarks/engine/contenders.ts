// The engines that are timed side by side: ours, and any llama-bench.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { installationAt } from "../../../extension/base/paths.ts";
import { plain } from "../../../extension/dialects/dialect.ts";
import { LocalModel } from "../../../extension/models/local-model.ts";
import type { LoadedModel } from "../../../extension/worker/load.ts";
import { DIST } from "../../../scripts/lib/project.ts";
import { run } from "../../../scripts/lib/run.ts";
import { openModel, someTokens } from "../../tools/engine.ts";
import { logPasses } from "../../tools/puppet.ts";
import { Terminal } from "../../tools/terminal.ts";
import { decodingPasses, msIn, timed } from "../measuring.ts";
import type { Contender, Workload } from "./workloads.ts";

/** `ask` puts the puppet into this process's environment, and other programs must not get it. */
const CLEAN_ENV = { ...process.env };

/** Asks the terminal's worker as a window does. Resolves with the time to read, and to write. */
export async function ask(terminal: Terminal, path: string, contextSize: number, request: object) {
  Object.assign(process.env, terminal.env);
  const model = new LocalModel({
    home: terminal.home,
    installation: installationAt(DIST),
    settings: () => ({ path, contextSize }),
  });
  const prefills = [];
  const reply = await model.reply(
    { session: "", system: "", tools: [], thinking: "off", headroom: 0, ...request },
    (event) => event.type === "prefill" && prefills.push({ ...event, at: performance.now() }),
    new AbortController().signal,
  );
  const [first, last] = [prefills[0], prefills.at(-1)];
  const writingMs = performance.now() - last.at;
  model.dispose();
  return {
    cached: last.cached,
    read: last.total,
    readingMs: last.at - first.at,
    written: reply.sampled.tokens.length - 3,
    writingMs,
  };
}

/** Our engine at its shipped settings. Drafts are on, but random weights write what nothing can predict. */
export class OurEngine {
  readonly #path: string;
  readonly #terminal: Terminal;
  /** The same engine in this process, since the worker chooses the sizes of its short passes itself. */
  readonly #model: LoadedModel;
  #seed = 0;

  static async open(path: string): Promise<OurEngine> {
    return new OurEngine(path, await Terminal.open({ unscripted: true }), await openModel(path, 256));
  }

  private constructor(path: string, terminal: Terminal, model: LoadedModel) {
    this.#path = path;
    this.#terminal = terminal;
    this.#model = model;
  }

  /**
   * Loads the model if need be, and has the worker see the machine idle, so that adapting to load is timed too.
   * Resolves with the length of the system prompt, which the worker cannot go without.
   */
  async warmUp(): Promise<number> {
    await this.#say(await this.#words(1), 8);
    return (await this.#say(await this.#words(1), 1)).cached;
  }

  readonly time: Contender = async (workload) => {
    const once = { prefill: this.#prefill, decode: this.#decode, pass: this.#pass }[workload.kind];
    const speeds = [];
    while (speeds.length < workload.repetitions) speeds.push(await once.call(this, workload));
    return speeds;
  };

  async close(): Promise<void> {
    await this.#model.engine.close();
    await this.#terminal.close();
  }

  async #prefill({ tokens }: Workload): Promise<number> {
    // The chat's markup takes the rest, which differs a little between dialects.
    const { read: markup } = await this.#say(await this.#words(1), 1);
    const { read, readingMs } = await this.#say(await this.#words(tokens - markup + 1), 1);
    return (1000 * read) / readingMs;
  }

  async #decode({ tokens }: Workload): Promise<number> {
    const before = this.#terminal.passes().length;
    const { writingMs } = await this.#say(await this.#words(1), tokens + 1);
    const passes = decodingPasses(this.#terminal.passes().slice(before));
    // Random weights draw control tokens, which a trained model does not. Each is spelled out in a pass of a dozen.
    const spelling = passes.filter((pass) => pass.tokens > pass.outputs);
    return (1000 * (passes.length - spelling.length)) / (writingMs - msIn(spelling));
  }

  async #pass({ tokens, allLogits }: Workload): Promise<number> {
    const { engine } = this.#model;
    await engine.clear();
    const ids = someTokens(tokens, ++this.#seed);
    return (1000 * tokens) / (await timed(() => engine.evaluate(ids, allLogits ? tokens : 1)));
  }

  #say(text: string, textLimit: number) {
    return ask(this.#terminal, this.#path, 0, { messages: [{ role: "user", text }], textLimit });
  }

  /** Returns a text of `count` tokens that no cache has seen. */
  async #words(count: number): Promise<string> {
    const { engine, vocabulary } = this.#model;
    const spell = (ids: Int32Array) => Array.from(ids, (id) => vocabulary.text(id));
    const words = spell(someTokens(count * 8 + 100, ++this.#seed)).filter((word) => /^ [a-z]+$/.test(word));
    return spell((await engine.tokenize([plain(words.join(""))])).subarray(0, count)).join("");
  }
}

/**
 * Runs a llama-bench at its defaults. It computes logits for a batch's last token only. The puppet can change that
 * if the program `isStock`, but a fork's library has another interface.
 */
export function llamaBenchAt(program: string, model: string, threads: number, isStock: boolean): Contender {
  const help = String(spawnSync(program, ["--help"], { env: CLEAN_ENV }).stdout);
  return async (workload, depth) => {
    const { tokens, repetitions, allLogits } = workload;
    const work = optionsFor(workload, depth, help);
    const args = ["-m", model, ...`-t ${threads} ${work} -r ${repetitions} -o json`.split(" ")];
    const puppet = isStock && allLogits ? await logPasses() : undefined;
    try {
      const env = { ...CLEAN_ENV, ...(puppet && { ...puppet.env, PUPPET_ALL_LOGITS: "1" }) };
      const output = await run(program, args, { env });
      if (puppet) assert.equal(puppet.passes().at(-1)?.outputs, tokens);
      // A fork may print its log among the JSON.
      return JSON.parse(/"samples_ts": *(\[.*\])/.exec(output)[1]);
    } finally {
      puppet?.close();
    }
  };
}

/** The programs differ in their options, so this goes by their `help`. */
function optionsFor({ kind, tokens }: Workload, depth: number, help: string): string {
  const hasDepth = help.includes("--n-depth");
  const atDepth = hasDepth ? ` -d ${depth}` : "";
  // The warm-up that this option turns off would read the whole prompt once more.
  if (kind !== "decode")
    return `-p ${tokens} -n 0${atDepth}${help.includes("--no-warmup") ? " --no-warmup" : ""}`;
  return !hasDepth && depth > 0 && help.includes("-gp ")
    ? `-p 0 -n 0 -gp ${depth},${tokens}`
    : `-p 0 -n ${tokens}${atDepth}`;
}
