// The product's security boundary. Every call of a turn passes here, and whatever is in doubt asks.
import type { Session } from "../../sessions/session.ts";
import type { ResolvedPath } from "../../workspace/paths.ts";
import { locate, resolveLinks, rootsOf } from "../../workspace/paths.ts";
import type { Effect, PathAccess, ToolContext } from "../../tools/tool.ts";
import { unsavedWarning } from "../../tools/unsaved.ts";
import { objectToCommand } from "./commands.ts";
import type { Access, Concern } from "./paths.ts";
import { CONCERNS, PathRules } from "./paths.ts";
import type { ApprovalRequest, Permissions } from "./permissions.ts";
import { describeGrant } from "./permissions.ts";
import type { Answer, Mode, Question } from "./question.ts";
import { objectToSearch, objectToVisit } from "./web.ts";

export type Ask = (question: Question) => Promise<Answer>;

export interface CheckerOptions extends Pick<ToolContext, "workspace" | "outputs" | "browsing"> {
  readonly session: Pick<Session, "entries">;
  readonly home: string;
  readonly permissions: Permissions;
  readonly mode: () => Mode;
  /** Files that the user has handed over to be edited. */
  readonly chosen: readonly string[];
}

const READ_ONLY = "Refused: plan mode is read-only. Describe the change instead.";

export class PermissionChecker {
  readonly #setting: CheckerOptions;
  /** Reading is asked about once in a turn, or every further page of a file would ask again. */
  readonly #readable = new Set<string>();

  constructor(setting: CheckerOptions) {
    this.#setting = setting;
  }

  /** Resolves if a call may run, with the pass for its paths. Without `ask`, whatever would ask is refused. */
  async authorize(effect: Effect, subject: string, ask?: Ask): Promise<PathAccess> {
    this.#refuseIfPlanning(effect);
    for await (const objection of this.#objections(effect, subject))
      await this.#settle(objection, effect, ask);
    return this.pathAccess(effect, ask);
  }

  pathAccess(effect: Effect, ask?: Ask): PathAccess {
    const rules = this.#pathRules();
    const access = effect === "read" ? "read" : "edit";
    /** A search of a folder that the user has agreed to shows the files that are no more sensitive than that. */
    const waived = new Set<Concern>();
    return {
      authorizePath: async (given) => {
        this.#refuseIfPlanning(effect);
        const place = this.#locate(given, access);
        const concerns = rules.concerns(place, access);
        if (concerns.length > 0 && !this.#isAgreed(place, access)) {
          await this.#settle(objectionToPlace(place, access, concerns), effect, ask);
          // A job may have put a link in its way while the user was thinking.
          if (resolveLinks(place.path) !== place.path)
            throw new Error(`${given} has come to lead somewhere else.`);
          this.#readable.add(place.path);
        }
        for (const concern of concerns) waived.add(concern);
        return place;
      },
      mayShow: (path) =>
        rules.concerns({ path, written: path }, "read").every((concern) => waived.has(concern)),
    };
  }

  #locate(given: string, access: Access): ResolvedPath {
    const { workspace, outputs } = this.#setting;
    const output = outputs.placeOf(given);
    if (output && access === "edit") throw new Error(`${output.label} can only be read.`);
    return output ?? locate(workspace.folders, given);
  }

  #isAgreed({ path }: ResolvedPath, access: Access): boolean {
    const { chosen, outputs } = this.#setting;
    if (chosen.includes(path)) return true;
    return access === "read" && (this.#readable.has(path) || outputs.placeOf(path) !== undefined);
  }

  async *#objections(effect: Effect, subject: string): AsyncGenerator<ApprovalRequest | undefined> {
    const { session, workspace, browsing, permissions } = this.#setting;
    const grants = permissions.grants();
    if (effect === "command") {
      const cwd = rootsOf(workspace.folders)[0]?.path ?? "/";
      const objection = await objectToCommand(subject, { cwd, grants, paths: this.#pathRules() });
      yield objection && { ...objection, notes: [...objection.notes, ...(await unsavedWarning(workspace))] };
    } else if (effect === "search" || effect === "visit") {
      const prompts = session.entries.flatMap(({ role, imported, text }) =>
        role === "user" && !imported ? text : [],
      );
      if (effect === "search") yield objectToSearch(subject, { browsing, grants, prompts });
      else yield* objectToVisit(subject, { browsing, grants, prompts });
    }
  }

  async #settle(objection: ApprovalRequest | undefined, effect: Effect, ask: Ask | undefined): Promise<void> {
    const { permissions, mode } = this.#setting;
    if (!objection || mode() === "everything") return;
    const { title, subject, notes, grants = [] } = objection;
    if (!ask || !permissions.canAsk) {
      const refusal = "Refused: this needs the user's approval, and they cannot be asked here.";
      throw new Error([refusal, ...notes.slice(0, 1)].join(" "));
    }

    const always = grants.map(describeGrant).join("\n") || undefined;
    const answer = await ask({ title, subject: legible(subject), notes: notes.map(legible), always });
    if (answer.choice === "deny") {
      const reason = answer.reason?.trim();
      throw new Error(
        reason ? `The user denied this: ${reason}` : "The user denied this. Do not try it another way.",
      );
    }
    if (answer.choice === "always") await permissions.remember(grants);
    this.#refuseIfPlanning(effect);
  }

  #refuseIfPlanning(effect: Effect): void {
    if (this.#setting.mode() === "plan" && (effect === "edit" || effect === "command"))
      throw new Error(READ_ONLY);
  }

  #pathRules(): PathRules {
    const { workspace, home, permissions } = this.#setting;
    return new PathRules(workspace.folders, home, permissions.excluded());
  }
}

function objectionToPlace(
  place: ResolvedPath,
  access: Access,
  concerns: readonly Concern[],
): ApprovalRequest {
  const link = place.path === place.written ? [] : [`${place.written} leads there.`];
  return {
    title: access === "read" ? "Let the agent read this?" : "Let the agent change this?",
    subject: place.label,
    notes: [...concerns.map((concern) => CONCERNS[concern]), ...link],
  };
}

/** Spells out the characters that could make a text look like another, such as those that reverse it. */
function legible(text: string): string {
  return text.replace(/[^\P{C}\n\t]/gu, (unseen) => `\\u{${unseen.codePointAt(0)?.toString(16) ?? ""}}`);
}
