import type * as z from "zod";
import type { FormerTexts } from "../edits/former-texts.ts";
import type { HeldEdit } from "../edits/held.ts";
import type { Shown } from "../edits/shown.ts";
import type { Snapshots } from "../edits/snapshots.ts";
import type { Jobs } from "../workspace/shell/jobs.ts";
import type { Browsing } from "../workspace/web/browsing.ts";
import type { ResolvedPath } from "../workspace/paths.ts";
import type { LanguageServices } from "../workspace/language.ts";
import type { Outputs } from "../workspace/outputs.ts";
import type { ChangeRequest, Origin, Workspace } from "../workspace/workspace.ts";

/** What a tool can do to the world. Approvals go by this, and never by a tool's name. */
export type Effect = "read" | "edit" | "command" | "search" | "visit";

/** What one call may reach on the disk. */
export interface PathAccess {
  /** The one gate between a path that the model wrote and the disk. It may ask the user, and throws if refused. */
  readonly authorizePath: (given: string) => Promise<ResolvedPath>;
  /** Whether a file that the call came upon by itself, as a search does, may be shown without asking. */
  readonly mayShow: (path: string) => boolean;
  /** Present if the user approves each change. Tools pass their whole context to the workspace, which calls it. */
  readonly approve?: ChangeRequest["approve"];
}

export interface ToolContext extends PathAccess {
  readonly workspace: Workspace;
  /** What the model had seen of each file when it began this reply. Tools only consult it. */
  readonly snapshots: Snapshots;
  readonly origin: Origin;
  readonly ripgrep: string;
  /** The folder of tree-sitter's grammars. */
  readonly grammars: string;
  readonly formerTexts: FormerTexts;
  readonly outputs: Outputs;
  readonly jobs: Jobs;
  readonly browsing: Browsing;
  readonly language?: LanguageServices;
  /** A small model does whatever it is offered, so it is not offered to overrule a doubt. */
  readonly isSmallModel?: boolean;
  readonly signal: AbortSignal;
  /** The arguments of the calls of the same tool that come right after this one in its reply. */
  readonly nextInputs?: () => readonly unknown[];
  /** Shows the user the latest output of a call that is still running. */
  readonly showOutput: (text: string) => void;
}

export interface ToolResult {
  readonly text: string;
  readonly failed?: boolean;
  /** The lines that `text` shows. Journalled with it, so that snapshots come back with a resumed session. */
  readonly shown?: Shown[];
  /** What an edit changed, for the chat. It is journalled, and never shown to the model. */
  readonly diff?: string;
  /** What `@again` now stands for in that file. It is journalled too. */
  readonly held?: HeldEdit;
  /** The call failed only because there was nothing left to do, so the calls after it may run. */
  readonly isRedundant?: boolean;
}

export interface Tool<Parameters extends z.ZodObject = z.ZodObject> {
  readonly name: string;
  readonly description: string;
  readonly parameters: Parameters;
  readonly effect: Effect;
  /** The command, query or address that has to be approved before a call with such an effect runs. */
  subject?(input: z.infer<Parameters>): string;
  /** Rewrites arguments that are not this tool's own, but have one meaning for it, before they are checked. */
  interpret?(input: Record<string, unknown>): Record<string, unknown>;
  /** An error's message goes to the model as a failed result. */
  run(input: z.infer<Parameters>, context: ToolContext): Promise<ToolResult>;
  /** Keeps a call that does not get to run, so that the model need not write it again. It touches no file. */
  hold?(
    input: z.infer<Parameters>,
    context: ToolContext,
  ): Promise<HeldEdit | undefined> | HeldEdit | undefined;
  /**
   * Looks at a call that is still being sampled, whenever an argument begins or completes a line.
   * A result means that the call is bound to fail: sampling stops, and the model gets that result.
   */
  checkPartial?(
    soFar: Readonly<Record<string, string>>,
    context: ToolContext,
  ): Promise<ToolResult | undefined>;
}
