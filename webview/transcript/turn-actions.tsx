import { useLayoutEffect, useState } from "preact/hooks";
import type { TurnState } from "../../extension/review/status.ts";
import { copy, Icon, IconButton } from "../controls.tsx";
import { postRequest, useUpdate } from "../host.ts";

/** The buttons below a finished turn. `turn` is the key of its prompt. */
export function TurnActions({ turn, answer }: { turn: number; answer?: string }) {
  const state = useUndoState(turn);
  const undone = state === "undone";
  return (
    <div class="turn-actions">
      {answer && <IconButton icon="copy" label="Copy answer" onClick={(button) => copy(answer, button)} />}
      <IconButton icon="refresh" label="Retry" onClick={() => postRequest({ type: "retry", turn })} />
      <IconButton
        icon="git-branch"
        label="Fork from here"
        onClick={() => postRequest({ type: "fork", turn })}
      />
      {state !== "unchanged" && (
        <button class="quiet" onClick={() => postRequest({ type: undone ? "redo" : "undo", turn })}>
          <Icon name={undone ? "redo" : "discard"} />
          {undone ? "Redo changes" : "Undo changes"}
        </button>
      )}
    </div>
  );
}

/** The host has to read a turn's undo state from disk, so it is requested only for the turns that are drawn. */
function useUndoState(turn: number): TurnState {
  const [state, setState] = useState<TurnState>("unchanged");
  useLayoutEffect(() => {
    if (state === "unchanged") postRequest({ type: "undoState", turn });
  }, [state]);
  useUpdate("undoState", (update) => update.turn === turn && setState(update.state));
  useUpdate("changes", () => state !== "unchanged" && postRequest({ type: "undoState", turn }));
  return state;
}
