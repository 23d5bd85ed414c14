import * as z from "zod";
import { truncate } from "../../edits/listing.ts";
import { requireLanguageServices } from "../../workspace/language.ts";
import { labelIn } from "../../workspace/paths.ts";
import { isWholeWorkspace } from "../files/search-scope.ts";
import { defineTool } from "../tool.ts";

const MAX_PROBLEMS = 30;
const MAX_MESSAGE = 200;

export const diagnosticsTool = defineTool({
  name: "diagnostics",
  description: "Show the editor's errors and warnings.",
  validator: z.strictObject({ path: z.string().optional() }),
  effect: "read",
  async run({ path = "." }, { authorizePath, mayShow, language, workspace, origin, signal }) {
    const resolved = isWholeWorkspace(path) ? undefined : await authorizePath(path);
    await workspace.awaitChecks?.(origin);
    const problems = (await requireLanguageServices(language).problems(resolved?.path, signal))
      .filter((problem) => mayShow(problem.path))
      .sort(
        (a, b) => a.severity.localeCompare(b.severity) || a.path.localeCompare(b.path) || a.line - b.line,
      );
    const rows = problems.slice(0, MAX_PROBLEMS).map(({ path, line, severity, message }) => {
      const words = truncate(message.replace(/\s+/g, " "), MAX_MESSAGE);
      return `${labelIn(workspace.folders, path)}:${line + 1} ${severity}: ${words}`;
    });
    if (problems.length > rows.length) rows.push(`[${problems.length - rows.length} more]`);
    return {
      text:
        rows.join("\n") ||
        (resolved ? "None reported." : "None reported. Often only open files are checked."),
    };
  },
});
