import type { Status } from "../../extension/editor/chat/protocol.ts";
import { Icon } from "../controls.tsx";
import { exactly } from "../format.ts";
import { run } from "../host.ts";

export function Pickers({ status: { model, thinking, usage } }: { status: Status }) {
  return (
    <>
      <button
        class="quiet"
        aria-label="Thinking"
        aria-pressed={thinking}
        title={`Thinking is ${thinking ? "on" : "off"}`}
        onClick={() => run("toggleThinking")}
      >
        <Icon name="lightbulb" />
      </button>
      <button class="quiet model" title={`Model: ${model.name || "none"}`} onClick={() => run("selectModel")}>
        <span class="clipped">{model.name || "No model"}</span>
        <Icon name="chevron-down" />
      </button>
      <span class="spacer" />
      {usage && <ContextMeter {...usage} />}
    </>
  );
}

export function Remote({ host }: { host: string }) {
  return (
    <p class="standing" title="Your prompts and the files that the agent reads leave this machine.">
      <Icon name="cloud" />
      <span class="clipped">{`Sent to ${host}`}</span>
    </p>
  );
}

function ContextMeter({ tokens, limit }: { tokens: number; limit: number }) {
  const percent = Math.ceil((tokens / limit) * 100);
  const words = `Context: ${exactly(tokens)} of ${exactly(limit)} tokens`;
  return (
    <span class="meter" role="img" aria-label={words} title={words}>
      <svg viewBox="0 0 16 16">
        <circle cx="8" cy="8" r="6" />
        <circle cx="8" cy="8" r="6" pathLength={100} stroke-dasharray={`${percent} 100`} />
      </svg>
      {percent}%
    </span>
  );
}
