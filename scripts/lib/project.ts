import { join, resolve } from "node:path";

export const ROOT = resolve(import.meta.dirname, "../..");
export const DIST = join(ROOT, "dist");

/** This machine's platform, named as VS Code names its targets, such as `darwin-arm64`. */
export const PLATFORM = `${process.platform}-${process.arch}`;
