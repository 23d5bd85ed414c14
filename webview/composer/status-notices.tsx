import type { Status } from "../../extension/core/state.ts";
import { Icon, IconButton } from "../controls.tsx";

/** Reminders below the composer: that nothing asks for approval, or that data is sent out. */
export function StatusNotices({ status: { mode, model } }: { status: Status }) {
  return (
    <>
      {mode === "everything" && (
        <p class="status-notice warning">
          <Icon name="warning" />
          Runs everything without asking
        </p>
      )}
      {model.remoteHost && (
        <p class="status-notice" title="Your prompts and the files that the agent reads leave this machine.">
          <Icon name="cloud" />
          <span class="clipped">{`Sent to ${model.remoteHost}`}</span>
        </p>
      )}
    </>
  );
}

/** Says why the user's last action failed. */
export function Problem({ text, onDismiss }: { text: string; onDismiss: () => void }) {
  return (
    <div class="notice error" role="alert">
      <Icon name="error" />
      <p class="plain spacer">{text}</p>
      <IconButton icon="close" label="Dismiss" onClick={onDismiss} />
    </div>
  );
}
