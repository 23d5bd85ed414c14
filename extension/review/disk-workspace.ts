import { dataHome } from "../base/paths.ts";
import { DiskAdapter } from "../workspace/disk-adapter.ts";
import { FileOperations } from "./operations.ts";
import { ReviewedWorkspace } from "./reviewed-workspace.ts";
import { ReviewTracker } from "./tracker.ts";

/** The same as `new Review(home, new DiskAdapter([folder])).workspace`. */
export class DiskWorkspace extends ReviewedWorkspace {
  constructor(folder: string, home = dataHome()) {
    const adapter = new DiskAdapter([folder]);
    const tracker = new ReviewTracker(home, adapter);
    super(tracker, new FileOperations(home, tracker));
    Object.defineProperty(this, "folders", { value: adapter.folders, writable: true });
  }
}
