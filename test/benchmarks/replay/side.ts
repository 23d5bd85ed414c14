// What the two sides of a timed comparison have in common, and how a turn of either is timed.
import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import type { LoadedModel } from "../../../extension/worker/load.ts";
import type { Pass } from "../../tools/puppet.ts";
import type { Call } from "./calls.ts";
import type { Commit } from "./commits.ts";
import { type ScriptedReply, spell } from "./words.ts";

export interface Setup {
  readonly model: string;
  /** The model's own drafter: llama.cpp's name for its kind, and its file if it is not in the model's. */
  readonly drafter?: { readonly type: string; readonly file?: string };
  /** A model with the same vocabulary and dialect. */
  readonly tokenizer: LoadedModel;
  readonly thinks: boolean;
  readonly contextSize: number;
  readonly threads: number;
}

export interface Side {
  readonly name: string;
  readonly workspace: string;
  /** The ideal calls for a commit, with this agent's tools. */
  callsFor(commit: Commit): { search: Call[]; read: Call[]; edit: Call[] };
  /** Starts the agent for one turn, and the engine if it is not running. */
  send(prompt: string, replies: ScriptedReply[], session: "new" | "same"): Promise<TimedTurn>;
  /** Saves the session as well as this side can, and ends the engine's process. */
  stopEngine(): Promise<void>;
  close(): Promise<void>;
}

export interface TimedReply extends ScriptedReply {
  /** The passes that read what came before the reply, and those that generated it. */
  readonly prefill: Pass[];
  readonly decode: Pass[];
  /** From the prompt having been read to the end of the reply, and the part of that after the reasoning. */
  readonly generatingMs: number;
  readonly afterReasoningMs: number;
}

export interface TimedTurn {
  /** From Send to the last word. */
  readonly ms: number;
  readonly replies: TimedReply[];
}

/** Dictates a turn's replies, and notes when each begins and ends. */
export class Stopwatch {
  #began = performance.now();
  readonly #setup: Setup;
  readonly #replies: ScriptedReply[];
  readonly #log: string;
  readonly #logStart: number;
  /** The log is only measured while the clock runs, as reading it would take time from the turn. */
  readonly #marks: { logSize: number; began: number; reasoned: number; ended?: number }[] = [];

  /** `log` is the puppet's file of passes. */
  constructor(setup: Setup, replies: ScriptedReply[], log: string) {
    [this.#setup, this.#replies, this.#log] = [setup, replies, log];
    this.#logStart = statSync(log).size;
  }

  restart(): void {
    this.#began = performance.now();
  }

  /** Answers the puppet, which asks before it logs the last pass of the prompt. */
  nextReply(): string {
    const reply = this.#replies[this.#marks.length];
    const now = performance.now();
    this.#marks.push({ logSize: statSync(this.#log).size, began: now, reasoned: now });
    return reply ? spell(this.#setup.tokenizer, reply, this.#setup.thinks) : "";
  }

  noteReasoning(): void {
    this.#marks.at(-1).reasoned = performance.now();
  }

  noteReplyEnd(): void {
    const mark = this.#marks.at(-1);
    if (mark) mark.ended = performance.now();
  }

  /** `passes` are all those of the log. */
  finish(passes: Pass[]): TimedTurn {
    assert.equal(this.#marks.length, this.#replies.length, "the agent asked for another number of replies");
    const log = readFileSync(this.#log, "latin1");
    const indexAt = (size: number) => log.slice(0, size).split("\n").length - 1;
    let next = indexAt(this.#logStart);
    const replies = this.#marks.map(({ logSize, began, reasoned, ended }, index) => {
      const prefill = passes.slice(next, indexAt(logSize) + 1);
      const later = passes.slice(next + prefill.length, indexAt(this.#marks[index + 1]?.logSize ?? Infinity));
      const decode = later.slice(0, later.findLastIndex(({ outputs }) => outputs > 0) + 1);
      next += prefill.length + decode.length;
      const times = { generatingMs: ended - began, afterReasoningMs: ended - reasoned };
      return { ...this.#replies[index], prefill, decode, ...times };
    });
    return { ms: this.#marks.at(-1).ended - this.#began, replies };
  }
}
