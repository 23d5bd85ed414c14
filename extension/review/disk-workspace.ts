import { dataHome } from "../base/paths.ts";
import { DiskAdapter } from "../workspace/disk-adapter.ts";
import { ReviewedWorkspace } from "./reviewed-workspace.ts";
import { ReviewTracker } from "./tracker.ts";

/** The same as `new Review(home, new DiskAdapter([folder])).workspace`. */
export class DiskWorkspace extends ReviewedWorkspace {
  constructor(folder: string, home = dataHome()) {
    const adapter = new DiskAdapter([folder]);
    super(adapter, new ReviewTracker(home, adapter));
    Object.defineProperty(this, "folders", { value: adapter.folders, writable: true });
  }
}
