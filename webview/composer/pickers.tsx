import type { Status } from "../../extension/core/state.ts";
import { Icon } from "../controls.tsx";
import { formatNumber } from "../format.ts";
import { runCommand } from "../host.ts";

const MODES = { ask: "Ask", plan: "Plan", everything: "All" };

export function Pickers({ status: { mode, model, thinking, usage } }: { status: Status }) {
  return (
    <>
      <button
        class={`quiet mode ${mode}`}
        aria-label={`Mode: ${MODES[mode]}`}
        title="Mode"
        onClick={() => runCommand("selectMode")}
      >
        {MODES[mode]}
        <Icon name="chevron-down" />
      </button>
      <button
        class={thinking === "off" ? "quiet" : "quiet lit"}
        aria-label={`Thinking: ${thinking}`}
        title={`Thinking: ${thinking}`}
        onClick={() => runCommand("toggleThinking")}
      >
        <Icon name="lightbulb" />
        {thinking === "max" && thinking}
      </button>
      <button
        class="quiet model"
        title={`Model: ${model.name || "none"}`}
        onClick={() => runCommand("selectModel")}
      >
        <span class="clipped">{model.name || "No model"}</span>
        <Icon name="chevron-down" />
      </button>
      <span class="spacer" />
      {usage && <ContextMeter {...usage} />}
    </>
  );
}

function ContextMeter({ tokens, limit }: { tokens: number; limit: number }) {
  const percent = Math.ceil((tokens / limit) * 100);
  const label = `Context: ${formatNumber(tokens)} of ${formatNumber(limit)} tokens`;
  return (
    <span class="meter" role="img" aria-label={label} title={label}>
      <svg viewBox="0 0 16 16">
        <circle cx="8" cy="8" r="6" />
        <circle cx="8" cy="8" r="6" pathLength={100} stroke-dasharray={`${percent} 100`} />
      </svg>
      {percent}%
    </span>
  );
}
