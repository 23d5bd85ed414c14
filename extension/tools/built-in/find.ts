import * as z from "zod";
import { labelIn } from "../../workspace/paths.ts";
import { listFiles, searchScopes } from "../files/search-scope.ts";
import { describeSkippedFiles } from "../files/skipped-files.ts";
import { defineTool } from "../tool.ts";

const MAX_LISTED = 200;
const MAX_COUNTED = 10_000;

export const findTool = defineTool({
  name: "find",
  description: "List files by name.",
  validator: z.strictObject({ glob: z.string().min(1), path: z.string().optional() }),
  effect: "read",
  async run({ glob, path = "." }, context) {
    const scopes = await searchScopes(path, glob, context);
    const found = (await Promise.all(scopes.map((scope) => listFiles(scope, MAX_COUNTED, context)))).flat();
    const files = found.filter(context.mayShow).sort();
    if (files.length === 0)
      return {
        text: ["No files.", ...(await describeSkippedFiles(scopes, ["--files"], context))].join("\n"),
      };

    const rows = files.slice(0, MAX_LISTED).map((file) => labelIn(context.workspace.folders, file));
    const more = `${files.length - rows.length}${found.length >= MAX_COUNTED ? " or more" : ""}`;
    if (files.length > rows.length) rows.push(`[${more} further files; narrow the glob]`);
    return { text: rows.join("\n") };
  },
});
