// The formatters are made on use, since the first one loads locale data.
let relative: Intl.RelativeTimeFormat | undefined;
let compact: Intl.NumberFormat | undefined;

const MINUTES_IN = [
  ["year", 525_600],
  ["month", 43_800],
  ["day", 1440],
  ["hour", 60],
  ["minute", 1],
] as const;

export function age(time: number): string {
  const minutes = (Date.now() - time) / 60_000;
  const unit = MINUTES_IN.find(([, length]) => minutes >= length);
  relative ??= new Intl.RelativeTimeFormat("en");
  return unit ? relative.format(-Math.floor(minutes / unit[1]), unit[0]) : "just now";
}

export function size(bytes: number): string {
  if (bytes < 1e6) return `${Math.ceil(bytes / 1e3)} kB`;
  return bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

export function tokenCount(tokens: number): string {
  compact ??= new Intl.NumberFormat("en", { notation: "compact" });
  return `${compact.format(tokens)} tokens`;
}

/** One line for a quick pick, which would draw `$(name)` as an icon. */
export function plainLabel(text: string): string {
  return text
    .slice(0, 200)
    .replace(/\s+/g, " ")
    .replace(/\$\([\w~-]+\)/g, "\\$&");
}
