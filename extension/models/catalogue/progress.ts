import { duration } from "../../base/wording.ts";
import { formatBytes } from "../machine/bytes.ts";

export interface Progress {
  /** What had arrived before a pause is read again, for the checksum. */
  readonly phase: "checking" | "fetching";
  readonly done: number;
  readonly total: number;
}

const REPORT_INTERVAL_MS = 250;
/** A rate from any less would be noise. */
const SETTLING_MS = 2000;

/** Turns a download's every step into a few lines of text a second. */
export function progressReporter(
  show: (text: string, fraction: number) => void,
): (progress: Progress) => void {
  let start: { phase: Progress["phase"]; done: number; time: number } | undefined;
  let due: NodeJS.Timeout | undefined;
  let latest: Progress;
  const report = () => {
    due = undefined;
    const { phase, done, total } = latest;
    const time = performance.now();
    if (start?.phase !== phase) start = { phase, done, time };
    const rate = ((done - start.done) * 1000) / (time - start.time);
    const pace =
      time - start.time > SETTLING_MS && rate > 0 ? `, ${duration((total - done) / rate)} left` : "";
    const amount = `${formatBytes(done)} of ${formatBytes(total)}`;
    show(phase === "checking" ? `Checking what has arrived: ${amount}` : amount + pace, done / total);
  };
  return (progress) => {
    latest = progress;
    due ??= setTimeout(report, REPORT_INTERVAL_MS).unref();
  };
}
