// Reads ELF and Mach-O files with LLVM's tools, which know both on any machine.
import { run } from "../lib/run.ts";

export interface Binary {
  /** Such as `elf64-x86-64`. */
  readonly format: string;
  /** The libraries that it links, as it spells them. */
  readonly needs: readonly string[];
  readonly searchPaths: readonly string[];
  readonly isSigned: boolean;
}

// On a Mac, the system's own tools are LLVM's.
const llvm = (tool: string) => (process.platform === "darwin" ? tool : `llvm-${tool}`);

export async function readBinary(path: string): Promise<Binary> {
  const headers = await run(llvm("objdump"), ["--private-headers", path]);
  const all = (pattern: RegExp) => [...headers.matchAll(pattern)].map(([, value]) => value ?? "");
  return {
    format: all(/file format (.+)/g).join(),
    needs: all(/(?:NEEDED +|LC_LOAD_DYLIB\n.*\n +name )(\S+)/g),
    searchPaths: all(/(?:RUNPATH +|LC_RPATH\n.*\n +path )(\S+)/g).flatMap((paths) => paths.split(":")),
    isSigned: headers.includes("LC_CODE_SIGNATURE"),
  };
}

export async function symbolsOf(
  path: string,
  kind: "defined" | "undefined",
  isMachO: boolean,
): Promise<string[]> {
  const table = isMachO ? "--extern-only" : "--dynamic";
  const names = await run(llvm("nm"), [table, `--${kind}-only`, "--format=just-symbols", path]);
  return names.split("\n").filter(Boolean);
}
