import type { Activity } from "../extension/editor/chat/protocol.ts";
import { Icon } from "./controls.tsx";
import { count, duration, exactly, roughly } from "./format.ts";
import { run } from "./host.ts";

const PHASES = {
  starting: "Starting",
  waiting: "Waiting for another session's reply to end",
  loading: "Loading the model",
  prefill: "Reading",
  replying: "Replying",
  compacting: "Compacting",
  asking: "Waiting for your approval",
  working: "Working",
};
const ENDINGS = { finished: "Finished", stopped: "Stopped", failed: "Failed" };

/** What the agent is doing. A screen reader hears of each phase, but not of the figures that tick. */
export function ActivityLine({ activity }: { activity: Activity }) {
  const idle = activity.phase === "idle";
  const fraction = progressOf(activity);
  return (
    <div class={idle ? "unseen" : "activity"}>
      {activity.phase === "asking" ? <Icon name="question" /> : !idle && <Icon name="loading" spin />}
      <span role="status">{idle ? activity.ending && ENDINGS[activity.ending] : PHASES[activity.phase]}</span>
      <span class="figures">{figuresOf(activity).filter(Boolean).join(" · ")}</span>
      {fraction !== undefined && <progress value={fraction} aria-label="Progress" />}
    </div>
  );
}

export function Unfinished({ failed }: { failed: boolean }) {
  return (
    <div class="buttons unfinished">
      {!failed && <span>The last turn was cut short.</span>}
      <button class="primary" onClick={() => run("continue")}>
        {failed ? "Try Again" : "Continue"}
      </button>
      {failed && <button onClick={() => run("selectModel")}>Select Model</button>}
    </div>
  );
}

function progressOf(activity: Activity): number | undefined {
  if (activity.phase === "loading") return activity.fraction;
  return activity.phase === "prefill" && activity.total > 0 ? activity.done / activity.total : undefined;
}

function figuresOf(activity: Activity): unknown[] {
  const left = (seconds?: number) => seconds && `${duration(seconds)} left`;
  const cached = (tokens: number) => tokens && `${roughly(tokens)} cached`;
  switch (activity.phase) {
    case "loading":
      return [`${Math.round(activity.fraction * 100)}%`, left(activity.secondsLeft)];
    case "prefill":
      return [
        `${exactly(activity.done)} of ${count(activity.total, "token")}`,
        left(activity.secondsLeft),
        cached(activity.cached),
      ];
    case "replying":
    case "compacting":
      return [
        activity.tokensPerSecond && `${activity.tokensPerSecond.toFixed(1)} tokens/s`,
        cached(activity.cached),
      ];
    default:
      return [];
  }
}
