import * as z from "zod";
import {
  describeGrant,
  type Grant,
  grant,
  grantsFor,
  type Permissions,
} from "../agent/approvals/permissions.ts";
import type { FrontEnd } from "./front-end.ts";
import type { Settings } from "./settings.ts";

const STORAGE_KEY = "grants";

/** What the user allows: by their settings, by a flag, and by answering "always" in this workspace. */
export class UserPermissions implements Permissions {
  readonly canAsk: boolean;
  readonly #settings: Settings;
  readonly #frontEnd: FrontEnd;

  constructor(settings: Settings, frontEnd: FrontEnd) {
    this.canAsk = frontEnd.canAsk;
    this.#settings = settings;
    this.#frontEnd = frontEnd;
  }

  grants(): Grant[] {
    const commands = [...this.#settings.values["commands.allow"], ...(this.#frontEnd.allowedCommands ?? [])];
    return [...grantsFor(commands), ...this.remembered()];
  }

  excluded(): string[] {
    return this.#settings.values.exclude;
  }

  asksBeforeChanges(): boolean {
    return this.#settings.values["edits.approval"] === "before";
  }

  /** The grants that came from answering "always". */
  remembered(): Grant[] {
    const stored = z.array(z.unknown()).catch([]).parse(this.#frontEnd.storage.get(STORAGE_KEY, []));
    return stored.flatMap((item) => grant.safeParse(item).data ?? []);
  }

  remember(grants: readonly Grant[]): PromiseLike<void> {
    return this.#frontEnd.storage.update(STORAGE_KEY, [...this.#rememberedExcept(grants), ...grants]);
  }

  withdraw(grants: readonly Grant[]): PromiseLike<void> {
    return this.#frontEnd.storage.update(STORAGE_KEY, this.#rememberedExcept(grants));
  }

  #rememberedExcept(grants: readonly Grant[]): Grant[] {
    const excepted = grants.map(describeGrant);
    return this.remembered().filter((each) => !excepted.includes(describeGrant(each)));
  }
}
