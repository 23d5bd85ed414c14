import type * as vscode from "vscode";

/** Resolves once `holds`, which is asked now and at each event, or when the time is up. */
export async function until(
  holds: () => boolean,
  event: vscode.Event<unknown>,
  limitMs: number,
): Promise<void> {
  if (holds()) return;
  await new Promise<void>((resolve) => {
    const finish = () => {
      clearTimeout(timer);
      listener.dispose();
      resolve();
    };
    const timer = setTimeout(finish, limitMs);
    const listener = event(() => {
      if (holds()) finish();
    });
  });
}
