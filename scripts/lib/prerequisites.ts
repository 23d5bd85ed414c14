import { spawnSync } from "node:child_process";

const DEBIAN_PACKAGES = { git: "git", "c++": "g++", make: "make", python3: "python3" };

/** Throws if the build's tools are missing, with their names and the command that installs them. */
export function requireToolchain(): void {
  // macOS has stubs of all these on its PATH even when they are not installed, so each must really be run.
  const missing = Object.entries(DEBIAN_PACKAGES).filter(
    ([program]) => spawnSync(program, ["--version"]).status !== 0,
  );
  if (missing.length === 0) return;

  const programs = missing.map(([program]) => program).join(", ");
  const packages = missing.map(([, name]) => name).join(" ");
  const remedy =
    process.platform === "darwin"
      ? "xcode-select --install"
      : `sudo apt install ${packages}    (Debian, Ubuntu)\n  sudo dnf install ${packages.replace("g++", "gcc-c++")}    (Fedora)`;
  throw new Error(`Building DS4 Code needs ${programs}. To install:\n  ${remedy}`);
}
