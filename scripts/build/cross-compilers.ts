import { findProgram } from "../lib/programs.ts";
import { PLATFORM } from "../lib/project.ts";
import type { Platform } from "../lib/targets.ts";

interface CrossCompiler {
  readonly command: readonly [string, ...string[]];
  readonly linkerFlags?: string;
  readonly install: string;
}

const ON_LINUX: Partial<Record<Platform, CrossCompiler>> = {
  "linux-arm64": { command: ["aarch64-linux-gnu-g++"], install: "sudo apt install g++-aarch64-linux-gnu" },
  // Zig links a C++ library of its own where Apple's compiler uses the system's. That is enough to check
  // the Mac's code and package without a Mac, but a release is built on one.
  "darwin-arm64": {
    command: ["zig", "c++", "-target", "aarch64-macos.14.0"],
    linkerFlags: "-Wl,-rpath,@loader_path -Wl,-undefined,dynamic_lookup",
    install: "see https://ziglang.org/download",
  },
};

/** Returns the variables that make gyp compile for `platform`. None are needed for this machine's own. */
export function crossCompiler(platform: Platform): NodeJS.ProcessEnv {
  if (platform === PLATFORM) return {};
  const compiler = process.platform === "linux" ? ON_LINUX[platform] : undefined;
  if (!compiler) throw new Error(`The addon for ${platform} cannot be built on ${PLATFORM}.`);
  const { command, linkerFlags, install } = compiler;
  if (!findProgram(command[0])) throw new Error(`Building for ${platform} needs ${command[0]}: ${install}`);
  return { CXX: command.join(" "), LDFLAGS: linkerFlags };
}
