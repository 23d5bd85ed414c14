import { chmod } from "node:fs/promises";
import { join } from "node:path";
import { build, type BuildOptions } from "esbuild";
import { ROOT } from "../lib/project.ts";

const FOR_NODE = { platform: "node", target: "node20" } as const;

// Bundled CommonJS libraries still call `require` for Node's own modules.
const REQUIRE = `const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);`;
const NODE_MODULE = { ...FOR_NODE, format: "esm", banner: { js: REQUIRE } } as const;

const BUNDLES = {
  extension: {
    ...FOR_NODE,
    entryPoints: ["extension/main.ts"],
    outfile: "extension.cjs",
    format: "cjs",
    external: ["vscode"],
  },
  cli: {
    ...FOR_NODE,
    entryPoints: ["extension/cli/main.ts"],
    outfile: "cli.js",
    format: "esm",
    banner: { js: `#!/usr/bin/env node\n${REQUIRE}` },
  },
  worker: { ...NODE_MODULE, entryPoints: ["extension/worker/main.ts"], outfile: "worker.js" },
  probe: { ...NODE_MODULE, entryPoints: ["extension/worker/probe.ts"], outfile: "probe.js" },
  webview: {
    entryPoints: ["webview/main.tsx"],
    outfile: "webview/main.js",
    format: "iife",
    target: "chrome132",
    loader: { ".ttf": "file" },
    assetNames: "[name]",
    minify: true,
  },
  page: {
    entryPoints: ["extension/web/page/main.ts"],
    outfile: "web/page.js",
    format: "iife",
    globalName: "ds4Page",
    minify: true,
  },
} satisfies Record<string, BuildOptions>;

/** Builds one bundle, and gives the files that went into it, relative to the checkout. */
export async function bundle(dist: string, name: keyof typeof BUNDLES): Promise<string[]> {
  const { metafile } = await build({
    ...BUNDLES[name],
    outfile: join(dist, BUNDLES[name].outfile),
    absWorkingDir: ROOT,
    bundle: true,
    sourcemap: true,
    metafile: true,
  });
  if (name === "cli") await chmod(join(dist, "cli.js"), 0o755);
  return Object.keys(metafile.inputs);
}
