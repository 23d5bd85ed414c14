import * as vscode from "vscode";
import type { Agent } from "../../agent/agent.ts";

/** Resolves with whether the agent may work here, having asked if its session belongs to other folders. */
export async function mayContinueHere(agent: Agent): Promise<boolean> {
  if (!agent.isElsewhere) return true;
  const detail = `It belongs to ${agent.session?.folders.join(", ")}. From now on it would read and change the files of this workspace.`;
  const answer = await vscode.window.showWarningMessage(
    "Continue this session here?",
    { modal: true, detail },
    "Continue Here",
  );
  if (answer) await agent.continueHere();
  return answer !== undefined;
}
