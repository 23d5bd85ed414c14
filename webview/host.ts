// The messages between the webview and the extension host.
import { useLayoutEffect } from "preact/hooks";
import type { PanelCommand, Request, Update } from "../extension/editor/chat/protocol.ts";

const vscode = acquireVsCodeApi();

export function postRequest(request: Request): void {
  vscode.postMessage(request);
}

export function runCommand(name: PanelCommand): void {
  postRequest({ type: "command", name });
}

/** Returns the function that ends the subscription. */
export function onUpdate(listener: (update: Update) => void): () => void {
  const receive = ({ data }: MessageEvent<Update>) => listener(data);
  window.addEventListener("message", receive);
  return () => window.removeEventListener("message", receive);
}

/** Listens to the host's updates of one type, for as long as the component is mounted. */
export function useUpdate<Type extends Update["type"]>(
  type: Type,
  listener: (update: Update & { type: Type }) => void,
) {
  const isWanted = (update: Update): update is Update & { type: Type } => update.type === type;
  useLayoutEffect(() =>
    onUpdate((update) => {
      if (isWanted(update)) listener(update);
    }),
  );
}
