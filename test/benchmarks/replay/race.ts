import { round } from "../measuring.ts";
import type { Commit } from "./commits.ts";
import type { Measures, Side } from "./scenario.ts";

type Starters = Record<string, () => Promise<Side>>;
/** What each side took, commit by commit. */
export type Results = Record<string, Measures[]>;

/**
 * The sides take turns at each commit, and at going first, so that a machine whose speed drifts treats them alike.
 * Each race has new processes: a peer that remembers its n-grams would know the answers the second time.
 */
export async function race(
  starters: Starters,
  scenario: "open" | "cold",
  commits: Commit[],
): Promise<Results> {
  const results: Results = Object.fromEntries(Object.keys(starters).map((name) => [name, []]));
  const sides: [string, Side][] = [];
  try {
    for (const [name, start] of Object.entries(starters)) sides.push([name, await start()]);
    for (const commit of commits) {
      for (const [name, side] of sides) {
        const measures = await side[scenario](commit);
        results[name].push(measures);
        const { whole, generating, tokens } = measures;
        console.log(
          `  ${commit.id.slice(0, 7)}, ${scenario}, ${name}: ${round(whole.ms / 1000)} s, of which ${round(generating.ms / 1000)} s for ${tokens} tokens of edits`,
        );
      }
      sides.push(sides.shift());
    }
  } finally {
    for (const [, side] of sides) await side.close();
  }
  return results;
}

/** With one side in memory at a time. */
export const raceApart: typeof race = async (starters, scenario, commits) => {
  const results = {};
  for (const [name, start] of Object.entries(starters))
    Object.assign(results, await race({ [name]: start }, scenario, commits));
  return results;
};
