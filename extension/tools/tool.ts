import type * as z from "zod";
import type { Shown, Snapshots } from "../edits/snapshots.ts";
import type { Origin, Workspace } from "./workspace.ts";

export interface ToolContext {
  readonly workspace: Workspace;
  /** What the model has seen of each file. Tools only consult it: the loop records each result's `shown`. */
  readonly snapshots: Snapshots;
  readonly origin: Origin;
  readonly ripgrep: string;
  readonly signal: AbortSignal;
}

export interface ToolResult {
  readonly text: string;
  readonly failed?: boolean;
  /** The lines that `text` shows. Journalled with it, so that snapshots come back with a resumed session. */
  readonly shown?: Shown[];
}

export interface Tool<Parameters extends z.ZodObject = z.ZodObject> {
  readonly name: string;
  readonly description: string;
  readonly parameters: Parameters;
  readonly effect: "read" | "edit";
  /** An error's message goes to the model as a failed result. */
  run(input: z.infer<Parameters>, context: ToolContext): Promise<ToolResult>;
  /**
   * Looks at a call that is still being sampled, whenever an argument completes a line.
   * A result means that the call is bound to fail: sampling stops, and the model gets that result.
   */
  foresee?(soFar: Readonly<Record<string, string>>, context: ToolContext): Promise<ToolResult | undefined>;
}

/** A failure that the model cannot work around, such as a full disk. It ends the turn. */
export class FatalToolError extends Error {}
