import type { Status } from "../../extension/core/state.ts";
import { Icon, IconButton } from "../controls.tsx";
import { postRequest } from "../host.ts";
import { focusComposer } from "./keyboard.ts";

export function Queue({ queue }: Pick<Status, "queue">) {
  if (queue.length === 0) return null;
  const unqueue = (id: string, edit: boolean) => {
    postRequest({ type: "unqueue", id, edit });
    focusComposer();
  };
  return (
    <section class="tray" aria-label="Queued messages">
      <ul>
        {queue.map(({ id, text }) => (
          <li key={id} class="tray-row" title={`Goes to the model after its next step: ${text}`}>
            <Icon name="clock" />
            <span class="clipped spacer">{text}</span>
            <IconButton icon="edit" label="Edit queued message" onClick={() => unqueue(id, true)} />
            <IconButton icon="close" label="Remove queued message" onClick={() => unqueue(id, false)} />
          </li>
        ))}
      </ul>
    </section>
  );
}
