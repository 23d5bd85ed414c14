import type { Activity, Status } from "../extension/core/state.ts";
import type { TranscriptItem } from "../extension/core/transcript/items.ts";
import { appendPart } from "../extension/core/transcript/streaming.ts";
import type { Update } from "../extension/editor/chat/protocol.ts";
import type { ChangedFile } from "../extension/review/status.ts";

/** The webview's copy of what the host has told it. */
export interface State {
  /** The last items of the transcript, with consecutive keys. */
  readonly items: readonly TranscriptItem[];
  /** Goes up whenever the whole transcript is replaced. As a component's key, it resets that component's state. */
  readonly generation: number;
  readonly status?: Status;
  readonly activity: Activity;
  readonly files: readonly ChangedFile[];
  readonly problem?: string;
}

/** Drops all but the last items. The host sends the others again if the user scrolls back. */
export interface Trim {
  readonly type: "trim";
  readonly keep: number;
}

export type Action = Update | Trim | { readonly type: "dismiss" };

export const INITIAL: State = {
  items: [],
  generation: 0,
  files: [],
  activity: { phase: "idle" },
};

export function reduce(state: State, update: Action): State {
  const { items } = state;
  const firstKey = items[0]?.key ?? 0;
  switch (update.type) {
    case "reset":
      return { ...state, items: update.items, generation: state.generation + 1, problem: undefined };
    case "earlier":
      return update.items.at(-1)?.key === firstKey - 1
        ? { ...state, items: [...update.items, ...items] }
        : state;
    case "trim":
      return { ...state, items: items.slice(-update.keep) };
    case "put": {
      const index = update.item.key - firstKey;
      return index < 0 ? state : { ...state, items: items.toSpliced(index, 1, update.item) };
    }
    case "grow": {
      const index = update.key - firstKey;
      const reply = items[index];
      return reply?.kind === "reply"
        ? { ...state, items: items.with(index, appendPart(reply, update.part)) }
        : state;
    }
    case "status":
      return { ...state, status: update.status };
    case "activity":
      return {
        ...state,
        activity: update.activity,
        ...(update.activity.phase === "starting" && { problem: undefined }),
      };
    case "changes":
      return { ...state, files: update.files };
    case "problem":
      return { ...state, problem: update.text };
    case "dismiss":
      return { ...state, problem: undefined };
    default:
      return state;
  }
}
