import { cut } from "../../edits/listing.ts";
import type { Change } from "../../review/changes.ts";
import { creates, visiblePart } from "../../review/changes.ts";
import { listed } from "../../base/wording.ts";

const MAX_PLACES = 10;
const MAX_NEWS = 20;

/** For each session that had a hand in these changes, a sentence on what the user did with them. */
export function newsOf(
  verb: "rejected" | "restored",
  changes: readonly Change[],
  label: string,
  lines: readonly string[],
): [session: string, line: string][] {
  const sessions = new Set(changes.flatMap((change) => change.sessions));
  return [...sessions].map((session) => {
    const own = changes.filter((change) => change.sessions.includes(session));
    if (own.some(creates)) return [session, `The user ${verb} your new file ${label}.`];
    if (lines.length === 0) return [session, `The user ${verb} your deletion of ${label}.`];
    const places = own.map((change) => placeOf(change, lines));
    return [session, `The user ${verb} your change to ${label} at ${listed(places, MAX_PLACES)}.`];
  });
}

/** One note for the model, however often the user went back and forth. */
export function digest(news: readonly string[]): string[] {
  const latest = news.filter((line, index) => !news.includes(line, index + 1));
  const dropped =
    latest.length > MAX_NEWS ? [`(${latest.length - MAX_NEWS} more like these are left out.)`] : [];
  return latest.length > 0 ? [[...dropped, ...latest.slice(-MAX_NEWS)].join("\n")] : [];
}

function placeOf(change: Change, lines: readonly string[]): string {
  const { start, removed } = visiblePart(change);
  const added = lines.slice(change.start, change.end);
  const sample = (added.length > 0 ? added : removed).find((line) => line.trim())?.trim() ?? "";
  return `line ${start + 1} (${added.length > 0 ? "" : "removing "}\`${cut(sample, 50)}\`)`;
}
