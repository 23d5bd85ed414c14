import { ask } from "./host.ts";

const COPIED_MS = 1200;

/** Copies for a button, whose icon says so for a moment. */
export function copy(text: string, button: Element): void {
  ask({ type: "copy", text });
  const icon = button.firstElementChild?.classList;
  icon?.replace("codicon-copy", "codicon-check");
  setTimeout(() => icon?.replace("codicon-check", "codicon-copy"), COPIED_MS);
}
