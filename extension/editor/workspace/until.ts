import type * as vscode from "vscode";

/** Resolves once the condition is true, or when the time is up. It is tested now and at each event. */
export async function until(
  condition: () => boolean,
  event: vscode.Event<unknown>,
  limitMs: number,
): Promise<void> {
  if (condition()) return;
  await new Promise<void>((resolve) => {
    const finish = () => {
      clearTimeout(timer);
      listener.dispose();
      resolve();
    };
    const timer = setTimeout(finish, limitMs);
    const listener = event(() => {
      if (condition()) finish();
    });
  });
}
