import type { Status } from "../../extension/core/state.ts";
import { Icon } from "../controls.tsx";
import { count } from "../format.ts";
import { run } from "../host.ts";

/** What the user must not lose sight of, for as long as it holds. */
export function Standing({ status: { mode, model, jobs }, busy }: { status: Status; busy: boolean }) {
  return (
    <>
      {mode === "everything" && (
        <p class="standing warning">
          <Icon name="warning" />
          Runs everything without asking
        </p>
      )}
      {jobs > 0 && !busy && (
        <p class="standing">
          <Icon name="terminal" />
          <button class="link" onClick={() => run("stop")}>
            Stop {count(jobs, "running command")}
          </button>
        </p>
      )}
      {model.remoteHost && (
        <p class="standing" title="Your prompts and the files that the agent reads leave this machine.">
          <Icon name="cloud" />
          <span class="clipped">{`Sent to ${model.remoteHost}`}</span>
        </p>
      )}
    </>
  );
}
