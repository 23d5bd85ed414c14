import * as vscode from "vscode";
import { Serial } from "../../base/serial.ts";
import type { Models } from "../models/models.ts";
import type { Review } from "../review/api.ts";
import type { Branches } from "../sessions/branches.ts";
import type { Chat } from "./chat.ts";
import type { Mentions } from "./mentions/mentions.ts";
import { insertAtCursor, openReference, openText } from "./navigation.ts";
import type { Request } from "./protocol.ts";
import { replacedLines } from "../../core/transcript/replaced-lines.ts";
import { parseSlashCommand, suggestSlashCommands } from "./slash-commands.ts";
import type { ChatView } from "./view.ts";

type RequestOf = { [Kind in Request as Kind["type"]]: Kind };
type Answers = { [Type in keyof RequestOf]: (request: RequestOf[Type]) => unknown };

interface Parts {
  readonly chat: Chat;
  readonly view: ChatView;
  readonly model: Models;
  readonly review: Review;
  readonly branches: Branches;
  readonly mentions: Mentions;
}

/** Does what the webview asks for. */
export function answerRequests({ chat, view, model, review, branches, mentions }: Parts): vscode.Disposable {
  const { workspace } = chat.environment;
  const showChanges = () => view.post({ type: "changes", files: review.files() });
  const attaching = new Serial();
  const answers: Answers = {
    ready: () => {
      view.post({ type: "draft", text: chat.draft.text });
      showChanges();
      chat.conversations.redraw();
      return chat.forgetDeletedPrompts();
    },
    focused: ({ hasFocus }) => view.noteFocus(hasFocus),
    send: async ({ text }) => {
      chat.draft.text = "";
      chat.draft.history.add(text);
      chat.showHistory();
      await attaching.settled();
      return runOrSend(text, chat);
    },
    draft: ({ text }) => chat.type(text),
    revise: ({ turn, text }) => chat.draft.revise(turn, text),
    detach: ({ label }) => chat.detach(label),
    answer: ({ id, choice, reason }) =>
      chat.current.agent.answer(id, choice === "deny" && reason ? { choice, reason } : { choice }),
    unqueue: ({ id, edit }) => {
      const prompt = chat.current.agent.queue.remove(id);
      if (prompt && edit) chat.giveBack(prompt);
      else if (prompt) chat.draft.history.remove(prompt.text);
      chat.showHistory();
    },
    suggest: async ({ query }) => {
      const rest = query.slice(1);
      const lists = query.startsWith("/") ? [suggestSlashCommands(rest)] : mentions.suggest(rest);
      for await (const suggestions of lists) view.post({ type: "suggestions", query, suggestions });
    },
    mention: ({ mention: id }) => {
      const mention = mentions.take(id);
      return mention && attaching.run(async () => chat.attach(await mention.attachment(chat.editMode)));
    },
    review: ({ action, path }) => review[action](path),
    undoState: async ({ turn }) => {
      const { current } = chat;
      const state = await review.turnState(current.originOf(turn));
      if (current === chat.current) view.post({ type: "undoState", turn, state });
    },
    undo: ({ turn }) => review.undoTurn(chat.current.originOf(turn)),
    redo: ({ turn }) => review.redoTurn(chat.current.originOf(turn)),
    retry: ({ turn }) => branches.resend(turn),
    edit: ({ turn, text }) => branches.resend(turn, text),
    fork: ({ turn }) => branches.forkAfter(turn),
    earlier: ({ before }) => view.post({ type: "earlier", items: chat.current.transcript.page(before) }),
    command: ({ name }) => vscode.commands.executeCommand(`ds4.${name}`),
    modelAction: ({ id }) => model.act(id),
    open: ({ path, line, lastLine }) => openReference(path, line, lastLine),
    openWhole: ({ key, call }) => openText(chat.current.transcript.whole(key, call) ?? ""),
    replaced: async ({ hunk }) => {
      const { session } = chat.current.agent;
      if (session)
        view.post({ type: "replaced", hunk, lines: await replacedLines(hunk, session, workspace) });
    },
    recent: () => chat.showRecentSessions(),
    switch: ({ id }) => vscode.commands.executeCommand("ds4.switchSession", id),
    copy: ({ text }) => vscode.env.clipboard.writeText(text),
    insert: ({ text }) => insertAtCursor(text),
  };
  const answer = <Type extends keyof RequestOf>(type: Type, request: RequestOf[Type]) =>
    answers[type](request);
  return vscode.Disposable.from(
    view.onRequest((request) => chat.attempt(() => answer(request.type, request))),
    review.onDidChange(showChanges),
  );
}

function runOrSend(text: string, chat: Chat): Thenable<unknown> {
  try {
    return parseSlashCommand(text)?.() ?? chat.send(text);
  } catch (error) {
    chat.giveBack({ text });
    throw error;
  }
}
