import type { PanelCommand, Request, Update } from "../extension/editor/chat/protocol.ts";

const vscode = acquireVsCodeApi();

export function ask(request: Request): void {
  vscode.postMessage(request);
}

export function run(name: PanelCommand): void {
  ask({ type: "command", name });
}

/** Returns the function that ends the subscription. */
export function onUpdate(listener: (update: Update) => void): () => void {
  const receive = ({ data }: MessageEvent<Update>) => {
    listener(data);
  };
  window.addEventListener("message", receive);
  return () => {
    window.removeEventListener("message", receive);
  };
}
