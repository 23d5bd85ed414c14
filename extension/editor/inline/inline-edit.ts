import * as vscode from "vscode";
import type { Environment } from "../../agent/agent.ts";
import { Agent } from "../../agent/agent.ts";
import type { TurnEnd } from "../../agent/events.ts";
import { cut } from "../../edits/listing.ts";
import { visiblePart } from "../../review/changes.ts";
import type { Chat } from "../chat/chat.ts";
import { chosenName } from "../models/settings.ts";
import type { ReviewTracker } from "../review/tracker.ts";
import { rangeOf } from "../review/marks.ts";
import { inert } from "../notify.ts";
import { readSettings } from "../settings.ts";
import { isInWorkspace, pathOf } from "../workspace/documents.ts";
import { attachmentOf, linesTouched, numbersOf } from "./attachment.ts";
import { showProgress } from "./progress.ts";

const LINES_AROUND_SELECTION = 10;
const LINES_AROUND_CURSOR = 25;
const ONLY_EDIT = "Answer with one edit call on the lines above.";

/** Edits in place, each in a session of its own that follow-ups continue. */
export class InlineEdits {
  readonly #environment: Environment;
  readonly #tracker: ReviewTracker;
  readonly #chat: Chat;
  /** By session. */
  readonly #agents = new Map<string, Agent>();

  constructor(environment: Environment, tracker: ReviewTracker, chat: Chat) {
    this.#environment = environment;
    this.#tracker = tracker;
    this.#chat = chat;
  }

  /** The pending changes in a document that inline edits made, each with the agent that can refine it. */
  refinable(document: vscode.TextDocument): { range: vscode.Range; agent: Agent }[] {
    return (this.#tracker.at(pathOf(document))?.review.changes ?? []).flatMap((change) => {
      const agent = change.sessions.map((session) => this.#agents.get(session)).findLast(Boolean);
      return agent && !agent.running ? [{ range: rangeOf(visiblePart(change), document), agent }] : [];
    });
  }

  /** Without an instruction, asks the user for one. */
  async edit(document: vscode.TextDocument, range: vscode.Range, instruction?: string): Promise<void> {
    const path = pathOf(document);
    if (path === undefined || !isInWorkspace(path))
      throw new Error("DS4 edits only files that are saved in the workspace.");
    if (!chosenName()) return vscode.commands.executeCommand("ds4.selectModel");

    const earlier = this.refinable(document).find((each) => each.range.intersection(range));
    const agent = earlier?.agent ?? new Agent(this.#environment);
    const target = earlier && range.isEmpty ? earlier.range : range;

    const mode = agent.session?.header.editMode ?? readSettings().editMode;
    const around = target.isEmpty ? LINES_AROUND_CURSOR : LINES_AROUND_SELECTION;
    const { label, text: listing, shown } = attachmentOf(document, target, mode, around);
    const prompt = { attachment: [listing, whereTheUserIs(document, target), ONLY_EDIT].join("\n"), shown };

    if (instruction === undefined) agent.prefetch(prompt);
    const text = instruction ?? (await askForInstruction(target, earlier !== undefined));
    if (!text?.trim()) return;

    let hasEdited = false;
    const unsubscribe = agent.subscribe((event) => {
      if (event.type === "start") this.#agents.set(event.session, agent);
      if (event.type === "message" && event.message.role === "tool")
        hasEdited ||= event.message.shown?.some(({ edit }) => edit) ?? false;
    });
    const end = await showProgress(agent, document, target, () =>
      agent.send({ text, ...prompt, labels: [label], endAfterEdit: true }),
    ).finally(unsubscribe);
    void this.#explain(end, hasEdited, agent);
  }

  stop(): void {
    for (const agent of this.#agents.values()) agent.stop();
  }

  async #explain(end: TurnEnd, hasEdited: boolean, agent: Agent): Promise<void> {
    if (end.outcome === "failed") void vscode.window.showErrorMessage(inert(end.message));
    if (end.outcome !== "finished" || hasEdited) return;
    if (!(await vscode.window.showInformationMessage("DS4 answered without an edit.", "Show in Chat")))
      return;
    await this.#chat.attempt(() => {
      this.#chat.show(agent.session);
      return this.#chat.reveal();
    });
  }
}

function whereTheUserIs(document: vscode.TextDocument, range: vscode.Range): string {
  const lines = linesIn(range);
  if (range.isEmpty) return `The cursor is on ${lines}.`;
  const selected = document.getText(range);
  const isPartOfLine = range.isSingleLine && selected.trim() !== document.lineAt(range.start).text.trim();
  return isPartOfLine ? `Selected on ${lines}: ${cut(selected, 200)}` : `Selected: ${lines}.`;
}

function linesIn(range: vscode.Range): string {
  const lines = linesTouched(range);
  return `${lines.end - lines.start > 1 ? "lines" : "line"} ${numbersOf(lines)}`;
}

async function askForInstruction(range: vscode.Range, isFollowUp: boolean): Promise<string | undefined> {
  return vscode.window.showInputBox({
    title: `DS4: ${isFollowUp ? "Refine the edit at" : "Edit"} ${linesIn(range)}`,
    placeHolder: isFollowUp ? "What should be different?" : "What should change here?",
    ignoreFocusOut: true,
  });
}
