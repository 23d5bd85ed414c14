// Calls the file tools as the loop does, without a model.
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { PermissionChecker } from "../../extension/agent/approvals/permission-checker.ts";
import { Toolset } from "../../extension/agent/toolset.ts";
import { FatalToolError, messageOf } from "../../extension/base/errors.ts";
import { installationAt } from "../../extension/base/paths.ts";
import { hashLine, tagOf } from "../../extension/edits/file-text.ts";
import { heldEditSchema } from "../../extension/edits/held-edit.ts";
import type { EditMode } from "../../extension/edits/modes.ts";
import { SeenFiles } from "../../extension/edits/seen-files.ts";
import { shownLinesSchema } from "../../extension/edits/shown-lines.ts";
import { type Tool, type ToolContext, type ToolResult, toTextResult } from "../../extension/tools/tool.ts";
import type { LanguageServices } from "../../extension/workspace/language.ts";
import type { Origin } from "../../extension/workspace/origin.ts";
import { Browser } from "../../extension/workspace/web/browser.ts";
import type { Workspace } from "../../extension/workspace/workspace.ts";
import { DIST } from "../../scripts/lib/project.ts";

const journalled = z.object({ shown: z.array(shownLinesSchema).optional(), held: heldEditSchema.optional() });
/** Nobody can be asked, so whatever needs approval is refused. */
const permissions = {
  canAsk: false,
  grants: () => [],
  remember: () => Promise.resolve(),
  excluded: () => [],
  asksBeforeChanges: () => false,
};

/** Each call counts as a reply of its own. */
export class Caller {
  approve: ToolContext["approve"];
  readonly #tools: Tool[];
  readonly #checker: PermissionChecker;
  #context: ToolContext;

  constructor(
    workspace: Workspace,
    mode: EditMode = "tag",
    session = "session",
    language?: LanguageServices,
  ) {
    // The file tools store nothing there, and never start the browser.
    const home = join(tmpdir(), crypto.randomUUID());
    const browser = new Browser({ home, assets: "", settings: () => ({ searchUrl: "", program: "" }) });
    const toolset = new Toolset({ home, permissions, browser, language });
    this.#tools = toolset.tools(mode);
    const resources = toolset.resourcesOf(session);
    this.#checker = new PermissionChecker({
      ...resources,
      workspace,
      home,
      permissions,
      session: { entries: [] },
      mode: () => "ask",
      chosen: [],
    });
    this.#context = {
      ...resources,
      ...this.#checker.pathAccess("edit"),
      showOutput: () => undefined,
      showNotice: () => undefined,
      commandEffects: new Set(),
      language,
      workspace,
      seenFiles: new SeenFiles(),
      origin: { session, turn: crypto.randomUUID() },
      ...installationAt(DIST),
      sandbox: undefined,
      signal: new AbortController().signal,
    };
  }

  get origin(): Origin {
    return this.#context.origin;
  }

  beginTurn(signal = new AbortController().signal): Origin {
    this.#context = { ...this.#context, origin: { ...this.origin, turn: crypto.randomUUID() }, signal };
    return this.origin;
  }

  /** `following` are the arguments of the tool's next calls in the same reply. */
  async call(
    name: string,
    input: Record<string, unknown> = {},
    following: unknown[] = [],
  ): Promise<ToolResult & { fatal?: boolean }> {
    const tool = this.#tool(name);
    try {
      const output = await tool.run(tool.validator?.parse(input) ?? input, {
        ...this.#context,
        ...this.#checker.pathAccess(tool.effect),
        approve: this.approve,
        nextInputs: () => following,
      });
      const result = toTextResult(output);
      // By way of JSON, as from a journal.
      this.#context.seenFiles.record(journalled.parse(JSON.parse(JSON.stringify(result))));
      return result;
    } catch (error) {
      return { text: messageOf(error), failed: true, fatal: error instanceof FatalToolError };
    }
  }

  /** The text of a call that has to succeed. */
  async must(name: string, input: Record<string, unknown> = {}): Promise<string> {
    const { text, failed } = await this.call(name, input);
    if (failed) throw new Error(`${name} failed: ${text}`);
    return text;
  }

  /** The text of a call that has to fail. */
  async refused(name: string, input: Record<string, unknown> = {}): Promise<string> {
    const { text, failed } = await this.call(name, input);
    if (!failed) throw new Error(`${name} succeeded: ${text}`);
    return text;
  }

  async validatePartial(name: string, soFar: Record<string, string>): Promise<ToolResult | undefined> {
    return this.#tool(name).validatePartial?.(soFar, this.#context);
  }

  #tool(name: string): Tool {
    const tool = this.#tools.find((each) => each.name === name);
    if (!tool) throw new Error(`There is no tool ${name}.`);
    return tool;
  }
}

/** As in `10:tk`. */
export function anchor(number: number, line: string): string {
  return `${number}:${tagOf(hashLine(line))}`;
}

/** `line 1` to `line COUNT`. */
export function numberedLines(count: number): string {
  return Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join("");
}

/** A hunk for a line of `numberedLines`. */
export function replacing(number: number, ...lines: string[]): string {
  return [`@${anchor(number, `line ${number}`)}`, ...lines].join("\n");
}
