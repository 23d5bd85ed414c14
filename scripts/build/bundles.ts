import { chmod } from "node:fs/promises";
import { join } from "node:path";
import { build, type BuildOptions } from "esbuild";
import { DIST, ROOT } from "../lib/project.ts";

const FOR_NODE = { platform: "node", target: "node20" } as const;

// Bundled CommonJS libraries still call `require` for Node's own modules.
const REQUIRE = `const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);`;

const BUNDLES = {
  extension: {
    ...FOR_NODE,
    entryPoints: ["extension/main.ts"],
    outfile: "dist/extension.cjs",
    format: "cjs",
    external: ["vscode"],
  },
  cli: {
    ...FOR_NODE,
    entryPoints: ["extension/cli/main.ts"],
    outfile: "dist/cli.js",
    format: "esm",
    banner: { js: `#!/usr/bin/env node\n${REQUIRE}` },
  },
  worker: {
    ...FOR_NODE,
    entryPoints: ["extension/worker/main.ts"],
    outfile: "dist/worker.js",
    format: "esm",
    banner: { js: REQUIRE },
  },
  webview: {
    entryPoints: ["webview/main.tsx"],
    outdir: "dist/webview",
    format: "iife",
    target: "chrome132",
    loader: { ".ttf": "file" },
    assetNames: "[name]",
    minify: true,
  },
} satisfies Record<string, BuildOptions>;

/** Builds one bundle, and gives the files that went into it, relative to the checkout. */
export async function bundle(name: keyof typeof BUNDLES): Promise<string[]> {
  const { metafile } = await build({
    ...BUNDLES[name],
    absWorkingDir: ROOT,
    bundle: true,
    sourcemap: true,
    metafile: true,
  });
  if (name === "cli") await chmod(join(DIST, "cli.js"), 0o755);
  return Object.keys(metafile.inputs);
}
