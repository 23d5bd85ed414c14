import { join } from "node:path";
import { grantsFor } from "../agent/approvals/permissions.ts";
import { Toolset } from "../agent/toolset.ts";
import { Browser, DEFAULT_SEARCH_URL } from "../workspace/web/browser.ts";

/** On the command line nobody can be asked: what the `--allow` rules do not cover is refused. */
export function terminalToolset(
  { allow }: { readonly allow: readonly string[] },
  home: string,
  dist: string,
): Toolset {
  const { DS4_CODE_SEARCH_URL: searchUrl = DEFAULT_SEARCH_URL, DS4_CODE_BROWSER: program = "" } = process.env;
  return new Toolset({
    home,
    permissions: {
      canAsk: false,
      grants: () => grantsFor(allow),
      remember: () => Promise.resolve(),
      excluded: () => [],
      asksBeforeChanges: () => false,
    },
    browser: new Browser({ home, assets: join(dist, "web"), settings: () => ({ searchUrl, program }) }),
  });
}
