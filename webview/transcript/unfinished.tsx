import { Icon } from "../controls.tsx";
import { runCommand } from "../host.ts";

/** Shown after a turn that failed, was interrupted, or is running in another window, with what the user can do. */
export function Unfinished({ failed, elsewhere }: { failed: boolean; elsewhere: boolean }) {
  if (elsewhere) {
    return (
      <div class="notice" role="status">
        <Icon name="multiple-windows" />
        <p>
          This session is at work in another window or terminal. Follow it here, or begin a{" "}
          <button class="link" onClick={() => runCommand("newSession")}>
            new session
          </button>
          .
        </p>
      </div>
    );
  }
  return (
    <div class="buttons unfinished">
      {!failed && <span>The last turn was cut short.</span>}
      <button class="primary" onClick={() => runCommand("continue")}>
        {failed ? "Try Again" : "Continue"}
      </button>
      {failed && <button onClick={() => runCommand("selectModel")}>Select Model</button>}
    </div>
  );
}
