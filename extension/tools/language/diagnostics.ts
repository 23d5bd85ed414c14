import * as z from "zod";
import { cut } from "../../edits/listing.ts";
import { labelIn } from "../../workspace/paths.ts";
import { required } from "../../workspace/language.ts";
import { meansEverywhere } from "../built-in/list.ts";
import type { Tool } from "../tool.ts";

const MAX_PROBLEMS = 30;
const MAX_MESSAGE = 200;

const parameters = z.strictObject({ path: z.string().optional() });

export const diagnosticsTool: Tool<typeof parameters> = {
  name: "diagnostics",
  description: "Show the editor's errors and warnings.",
  parameters,
  effect: "read",
  async run({ path = "." }, { authorizePath, mayShow, language, workspace, origin, signal }) {
    const place = meansEverywhere(path) ? undefined : await authorizePath(path);
    await workspace.awaitChecks?.(origin);
    const problems = (await required(language).problems(place?.path, signal))
      .filter((problem) => mayShow(problem.path))
      .sort(
        (a, b) => a.severity.localeCompare(b.severity) || a.path.localeCompare(b.path) || a.line - b.line,
      );
    const rows = problems.slice(0, MAX_PROBLEMS).map(({ path, line, severity, message }) => {
      const words = cut(message.replace(/\s+/g, " "), MAX_MESSAGE);
      return `${labelIn(workspace.folders, path)}:${line + 1} ${severity}: ${words}`;
    });
    if (problems.length > rows.length) rows.push(`[${problems.length - rows.length} more]`);
    return {
      text:
        rows.join("\n") || (place ? "None reported." : "None reported. Often only open files are checked."),
    };
  },
};
