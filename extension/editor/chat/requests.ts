import * as vscode from "vscode";
import type { Chat } from "./chat.ts";
import { insertAtCursor, openReference, openText } from "./navigation.ts";
import type { Request } from "./protocol.ts";
import type { ChatView } from "./view.ts";

type RequestOf = { [Kind in Request as Kind["type"]]: Kind };
type Answers = { [Type in keyof RequestOf]: (request: RequestOf[Type]) => unknown };

/** Does what the webview asks for. */
export function answerRequests(chat: Chat, view: ChatView): vscode.Disposable {
  const { draft } = chat;
  const answers: Answers = {
    ready: () => {
      view.post({ type: "draft", text: draft.text });
      chat.redraw();
    },
    send: ({ text }) => {
      draft.text = "";
      return chat.send(text, draft.takeAttachments());
    },
    draft: ({ text }) => (draft.text = text),
    detach: ({ label }) => {
      draft.detach(label);
      chat.refresh();
    },
    earlier: ({ before }) => view.post({ type: "earlier", items: chat.current.transcript.page(before) }),
    command: ({ name }) => vscode.commands.executeCommand(`ds4.${name}`),
    open: ({ path, line, lastLine }) => openReference(path, line, lastLine),
    openWhole: ({ key, call }) => openText(chat.current.transcript.whole(key, call) ?? ""),
    copy: ({ text }) => vscode.env.clipboard.writeText(text),
    insert: ({ text }) => insertAtCursor(text),
  };
  const answer = <Type extends keyof RequestOf>(type: Type, request: RequestOf[Type]) =>
    answers[type](request);
  return view.onRequest((request) => chat.attempt(() => answer(request.type, request)));
}
