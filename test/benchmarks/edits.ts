// How long an edit takes in our own code, and how that grows with the file. No model and no disk are involved.
import { PendingFile } from "../../extension/review/pending-file.ts";
import { anchor, Caller } from "../tools/caller.ts";
import { MemoryWorkspace } from "../tools/memory-workspace.ts";
import { median, round, timed } from "./measuring.ts";

const HUNKS = 50;
const RUNS = 7;
// With no grammar: `bench:doubts` times the syntax check.
const path = "a.txt";

const lineAt = (index) =>
  ["", "  }", `  if (count${index} > limit) {`, `    total += weight(${index});`][index % 4];

async function typical(prepare) {
  const times = [];
  for (let run = 0; run < RUNS; run++) times.push(await timed(await prepare()));
  return round(median(times), 1);
}

async function measure(lineCount) {
  const text = Array.from({ length: lineCount }, (_, index) => `${lineAt(index)}\n`).join("");
  const targets = Array.from({ length: HUNKS }, (_, hunk) => (hunk * lineCount) / HUNKS + 21 + (hunk % 3));
  const hunks = (name) => targets.map((index) => `@${name(index)}\nchanged(${index});\nadded();`).join("\n");
  const tagged = { changes: hunks((index) => anchor(index + 1, lineAt(index))) };
  let edited;

  const edit = async (mode, inputFor, meanwhile = "") => {
    const file = new MemoryWorkspace(text);
    const model = new Caller(file, mode);
    let listing;
    for (const index of targets)
      listing = await model.must("read", { path, start_line: index - 10, max_lines: 20 });
    return typical(() => {
      file.text = meanwhile + text;
      return async () => {
        await model.must("edit", { path, ...inputFor(listing) });
        if (mode === "crc") edited = file.text;
      };
    });
  };
  const underReview = () => new PendingFile({ path, text, changes: [] });

  return {
    "50 hunks by tag": await edit("tag", () => tagged),
    "the same after an outside change": await edit("tag", () => tagged, "// typed\n"),
    "50 hunks by crc": await edit("crc", (listing) => ({
      crc: /crc (\w+)/.exec(listing)[1],
      changes: hunks((index) => index + 1),
    })),
    "one replacement": await edit("replace", () => ({ old: `(count${lineCount - 2} >`, new: "(0 >" })),
    "taking 50 hunks into review": await typical(() => {
      const file = underReview();
      return () => file.agentEdited(edited, "session");
    }),
    "following a keystroke": await typical(() => {
      const file = underReview();
      file.agentEdited(edited, "session");
      return () => file.othersEdited(`x${edited}`, "typed");
    }),
  };
}

const [small, large] = [await measure(20_000), await measure(200_000)];
const row = (name) => ({
  "20,000 lines (ms)": small[name],
  "200,000 lines (ms)": large[name],
  ratio: round(large[name] / small[name], 1),
});
console.table(Object.fromEntries(Object.keys(small).map((name) => [name, row(name)])));
