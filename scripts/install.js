// Installs the pinned dependencies unless they are there. Plain JavaScript, as it runs before tsx exists.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

/** @param {string} path */
const readJson = (path) => (existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined);

const { engines, devDependencies } = readJson("package.json");

const oldestNode = engines.node.replace(">=", "");
if (process.versions.node.localeCompare(oldestNode, "en", { numeric: true }) < 0) {
  console.error(
    `DS4 Code needs Node ${oldestNode} or later, not ${process.versions.node}. See https://nodejs.org.`,
  );
  process.exit(1);
}

if (process.platform === "win32") {
  console.error("DS4 Code builds on Linux and macOS. On Windows, run `wsl --install` and clone it there.");
  process.exit(1);
}

// npm writes its own record last, so an interrupted install has none.
const installed = readJson("node_modules/.package-lock.json")?.packages ?? {};
const isCurrent = Object.entries(devDependencies).every(
  ([name, version]) => installed[`node_modules/${name}`]?.version === version,
);

if (!isCurrent) {
  console.error("Installing dependencies");
  // The npm command that led here, such as a global install, passes its own options down.
  const options = ["--include=dev", "--global=false", "--dry-run=false", "--prefix", process.cwd()];
  const { status } = spawnSync("npm", ["ci", "--ignore-scripts", "--loglevel=error", ...options], {
    stdio: ["ignore", process.stderr, "inherit"],
  });
  process.exitCode = status ?? 1;
}
