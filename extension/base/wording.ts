// Small pieces of text for the user or the model.

/** As in `a, b and 3 more`. */
export function listed(items: readonly string[], most: number): string {
  const more = items.length > most ? ` and ${items.length - most} more` : "";
  return items.slice(0, most).join(", ") + more;
}

export function percent(fraction: number): string {
  return `${Math.floor(fraction * 100)}%`;
}

/** How a transcript says that the model did not end its reasoning by itself. */
export const REASONING_CUTS = { budget: "cut short at the budget", user: "cut short by you" };

export function duration(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** A Markdown code block. Its fence is longer than any run of backticks in the code, which thus stays code. */
export function fenced(code: string, language = ""): string {
  const longest = (code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${code}\n${fence}`;
}

const MINUTES_IN = [
  ["year", 525_600],
  ["month", 43_800],
  ["day", 1440],
  ["hour", 60],
  ["minute", 1],
] as const;
/** It is made on first use, since that loads locale data. */
let relativeTime: Intl.RelativeTimeFormat | undefined;

/** As in `3 hours ago`, for a time in Unix milliseconds. */
export function formatAge(time: number): string {
  const minutes = (Date.now() - time) / 60_000;
  const unit = MINUTES_IN.find(([, length]) => minutes >= length);
  relativeTime ??= new Intl.RelativeTimeFormat("en");
  return unit ? relativeTime.format(-Math.floor(minutes / unit[1]), unit[0]) : "just now";
}

/** Makes a text match itself in a regular expression. */
export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

/** Matches `text` where it is not a part of a longer identifier. */
export function wholeWord(text: string): RegExp {
  return new RegExp(`(?<![\\p{L}\\p{N}_$])${escapeRegExp(text)}(?![\\p{L}\\p{N}_$])`, "u");
}
