import { useLayoutEffect, useState } from "preact/hooks";
import { onUpdate } from "../host.ts";
import type { Keys } from "./keys.ts";

/** Up and Down go through earlier prompts, but never away from text that the user has typed. */
export function useHistory(text: string, show: (text: string) => void): Keys {
  const [prompts, setPrompts] = useState<readonly string[]>([]);
  useLayoutEffect(
    () =>
      onUpdate((update) => {
        if (update.type === "history") setPrompts(update.prompts);
      }),
    [],
  );
  const index = text ? prompts.indexOf(text) : prompts.length;
  const older = prompts[index - 1];
  return {
    ArrowUp: older !== undefined && (() => show(older)),
    ArrowDown: index >= 0 && text !== "" && (() => show(prompts[index + 1] ?? "")),
  };
}
