import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { DiskWorkspace } from "../../extension/review/disk-workspace.ts";
import type { EditMode } from "../../extension/edits/modes.ts";
import { Caller } from "./caller.ts";
import { Folder } from "./folder.ts";

/** A temporary workspace on disk, with a data home beside it. */
export class Scratch extends Folder {
  readonly root = dirname(this.folder);
  readonly home = join(this.root, "home");

  constructor() {
    super(join(realpathSync(mkdtempSync(join(tmpdir(), "ds4-"))), "project"));
    mkdirSync(this.folder);
  }

  caller(mode?: EditMode): Caller {
    return new Caller(new DiskWorkspace(this.folder, this.home), mode);
  }

  remove(): void {
    rmSync(this.root, { recursive: true, force: true });
  }
}
