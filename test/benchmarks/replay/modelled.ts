// The real decode loop and drafter on a modelled device, where nothing is evaluated and a pass only has a cost.
import assert from "node:assert/strict";
import { sessionSetup } from "../../../extension/agent/agent.ts";
import { trusted } from "../../../extension/chat/dialects/dialect.ts";
import { decode } from "../../../extension/worker/decode.ts";
import { Drafter } from "../../../extension/worker/drafts/drafter.ts";
import type { LoadedModel } from "../../../extension/worker/load.ts";
import { PromptBuilder } from "../../../extension/worker/prompt.ts";
import { toolCalls } from "../../tools/puppet.ts";
import { anchoredCalls, readCalls } from "./calls.ts";
import type { Commit } from "./commits.ts";
import { readResults } from "./scenario.ts";

/** What a pass costs, as a multiple of a plain one. */
export type Device = (size: number) => number;

/** A commit's edits, to be written once its files have been read. */
export async function rehearsalOf(commit: Commit, model: LoadedModel) {
  const calls = readCalls(commit).map(([name, values]) => ({ id: "", name, arguments: values }));
  const messages = [
    { role: "user", text: commit.subject },
    { role: "assistant", reasoning: "", text: "", ending: "complete", calls },
    ...readResults(commit, "tag").map((text) => ({ role: "tool", callId: "", failed: false, text })),
  ];
  const request = { ...sessionSetup("tag"), messages, thinking: "off" };
  const reply = toolCalls(...anchoredCalls(commit, "tag")) + model.dialect.turnEnd;
  return {
    request,
    prompt: await new PromptBuilder(model).build(request),
    reply: await model.engine.tokenize([trusted(reply)]),
  };
}

/** One drafter writes all the replies in turn, and has to find out for itself what passes cost. */
export async function rehearse(rehearsals, model: LoadedModel, device: Device) {
  let [passes, cost] = [0, 0];
  const drafter = new Drafter(model);

  for (const { request, prompt, reply } of rehearsals) {
    let [length, firstOutput] = [0, 0];
    const timeline = {
      evaluate(tokens, outputs) {
        length += tokens.length;
        firstOutput = length - outputs + 1;
      },
      dropLast: (count) => (length -= count),
      checkpoint() {},
    };
    const engine = {
      tokenize: (parts) => model.engine.tokenize(parts),
      sample: (output) => reply[firstOutput + output],
    };
    const drafts = await drafter.begin(request, prompt);
    const record = (pass) => {
      const ms = device(pass.size);
      passes++;
      cost += ms;
      drafts.record({ ...pass, ms });
    };
    const { ending } = await decode({
      model: { ...model, engine },
      timeline,
      grammar: prompt.grammar,
      drafts: { ...drafts, record },
      maxTokens: Infinity,
      emit() {},
      signal: new AbortController().signal,
    });
    assert.equal(ending, "complete");
  }
  return { passes, cost };
}
