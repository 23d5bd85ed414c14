import { parseArgs } from "node:util";
import type { Thinking } from "../chat/messages.ts";
import type { EditMode } from "../edits/modes.ts";
import { EDIT_MODES } from "../edits/modes.ts";
import { messageOf } from "../errors.ts";

export const USAGE = `Usage:
  ds4-code -p TEXT --model FILE [options]   Run one turn
  ds4-code list [--json]                    List the sessions
  ds4-code strip ID                         Delete a session's saved KV state
  ds4-code del ID                           Delete a session
  ds4-code import FILE                      Import a ds4-agent session
  ds4-code stop                             End the engine, and free its memory

Options:
  --cwd DIR          The workspace (default: the current folder)
  --session ID       Continue a session; the start of its id is enough
  --edit-mode MODE   tag, crc or replace, for a new session (default: tag)
  --ctx N            Tokens of context
  --nothink          Answer without reasoning
  --allow RULE       Allow commands that begin so, such as "npm test"; may be repeated
  --yes              Allow whatever would ask
  --json             Print one event on each line`;

export class UsageError extends Error {}

export interface PromptLine {
  readonly kind: "prompt";
  readonly text: string;
  readonly model: string;
  readonly cwd: string;
  readonly session?: string;
  readonly editMode: EditMode;
  readonly contextSize: number;
  readonly thinking: Thinking;
  readonly allow: readonly string[];
  readonly yes: boolean;
  readonly json: boolean;
}

export type CommandLine =
  | { readonly kind: "list"; readonly json: boolean }
  | { readonly kind: "stop" }
  | { readonly kind: "strip" | "del" | "import"; readonly target: string };

const OPTIONS = {
  prompt: { type: "string", short: "p" },
  model: { type: "string" },
  cwd: { type: "string", default: "." },
  session: { type: "string" },
  "edit-mode": { type: "string", default: "tag" },
  ctx: { type: "string", default: "0" },
  nothink: { type: "boolean", default: false },
  allow: { type: "string", multiple: true },
  yes: { type: "boolean", default: false },
  json: { type: "boolean", default: false },
  help: { type: "boolean", short: "h" },
} as const;

export function parseCommandLine(args: string[]): PromptLine | CommandLine | { kind: "help" } {
  const { values, positionals } = parse(args);
  const { prompt: text, model, cwd, session, ctx, nothink, allow = [], yes, json } = values;
  if (values.help) return { kind: "help" };
  if (text === undefined) return parseCommand(positionals, json);

  const editMode = EDIT_MODES.find((mode) => mode === values["edit-mode"]);
  if (positionals.length > 0)
    throw new UsageError(`Unexpected "${positionals.join(" ")}". Put the prompt in quotes.`);
  if (!text.trim()) throw new UsageError("The prompt is empty.");
  if (!model) throw new UsageError("--model is missing.");
  if (!editMode) throw new UsageError(`--edit-mode must be one of ${EDIT_MODES.join(", ")}.`);
  if (!/^\d{1,8}$/.test(ctx)) throw new UsageError("--ctx must be a number of tokens.");
  return {
    kind: "prompt",
    text,
    model,
    cwd,
    session,
    editMode,
    contextSize: Number(ctx),
    thinking: nothink ? "off" : "on",
    allow,
    yes,
    json,
  };
}

function parse(args: string[]) {
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true });
  } catch (cause) {
    throw new UsageError(messageOf(cause), { cause });
  }
}

function parseCommand([kind, target, ...extra]: string[], json: boolean): CommandLine {
  switch (kind) {
    case "list":
    case "stop":
      if (target !== undefined) throw new UsageError(`${kind} takes no argument.`);
      return { kind, json };
    case "strip":
    case "del":
    case "import":
      if (target === undefined || extra.length > 0) throw new UsageError(`${kind} takes one argument.`);
      return { kind, target };
    default:
      throw new UsageError(kind ? `There is no command "${kind}".` : "Give a prompt with -p, or a command.");
  }
}
