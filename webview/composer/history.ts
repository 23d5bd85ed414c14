import { useState } from "preact/hooks";
import { useUpdate } from "../host.ts";
import type { Keys } from "./keyboard.ts";

/** Returns key actions with which Up and Down recall earlier prompts. They never replace text that the user typed. */
export function useHistory(text: string, show: (text: string) => void): Keys {
  const [prompts, setPrompts] = useState<readonly string[]>([]);
  useUpdate("history", (update) => setPrompts(update.prompts));
  const index = text ? prompts.indexOf(text) : prompts.length;
  const older = prompts[index - 1];
  return {
    ArrowUp: older !== undefined && (() => show(older)),
    ArrowDown: index >= 0 && text !== "" && (() => show(prompts[index + 1] ?? "")),
  };
}
