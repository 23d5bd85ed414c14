import { useLayoutEffect, useState } from "preact/hooks";
import type { UndoState } from "../../extension/core/state.ts";
import { Icon, IconButton } from "../controls.tsx";
import { copy } from "../copy.ts";
import { ask, onUpdate } from "../host.ts";

/** What can be done with a turn that is over. `turn` is the key of its prompt. */
export function TurnActions({ turn, answer }: { turn: number; answer?: string }) {
  const state = useUndoState(turn);
  const undone = state === "undone";
  return (
    <div class="turn-actions">
      {answer && <CopyButton text={answer} />}
      <IconButton icon="refresh" label="Retry" onClick={() => ask({ type: "retry", turn })} />
      <IconButton icon="git-branch" label="Fork from here" onClick={() => ask({ type: "fork", turn })} />
      {state !== "unchanged" && (
        <button class="quiet" onClick={() => ask({ type: undone ? "redo" : "undo", turn })}>
          <Icon name={undone ? "redo" : "discard"} />
          {undone ? "Redo changes" : "Undo changes"}
        </button>
      )}
    </div>
  );
}

function CopyButton({ text }: { text: string }) {
  return (
    <button
      class="quiet"
      title="Copy answer"
      aria-label="Copy answer"
      onClick={({ currentTarget }) => copy(text, currentTarget)}
    >
      <Icon name="copy" />
    </button>
  );
}

/** The host reads this from disk, so it is asked for only of the turns that are drawn. */
function useUndoState(turn: number): UndoState {
  const [state, setState] = useState<UndoState>("unchanged");
  useLayoutEffect(() => {
    if (state === "unchanged") ask({ type: "undoState", turn });
    return onUpdate((update) => {
      if (update.type === "undoState" && update.turn === turn) setState(update.state);
      if (update.type === "changes" && state !== "unchanged") ask({ type: "undoState", turn });
    });
  }, [state]);
  return state;
}
