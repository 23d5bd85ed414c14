import { Icon } from "../controls.tsx";
import { run } from "../host.ts";

/** What to do about a turn that has no end in the journal, and that this window does not run. */
export function Unfinished({ failed, elsewhere }: { failed: boolean; elsewhere: boolean }) {
  if (elsewhere) {
    return (
      <div class="notice" role="status">
        <Icon name="multiple-windows" />
        <p>
          This session is at work in another window or terminal. Follow it here, or begin a{" "}
          <button class="link" onClick={() => run("newSession")}>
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
      <button class="primary" onClick={() => run("continue")}>
        {failed ? "Try Again" : "Continue"}
      </button>
      {failed && <button onClick={() => run("selectModel")}>Select Model</button>}
    </div>
  );
}
