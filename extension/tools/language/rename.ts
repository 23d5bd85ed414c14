import * as z from "zod";
import { FileText } from "../../edits/file-text.ts";
import { applyHunks, tally } from "../../edits/hunks.ts";
import { heading } from "../../edits/listing.ts";
import type { EditMode } from "../../edits/modes.ts";
import type { Shown } from "../../edits/shown.ts";
import { showingEdit } from "../../edits/shown.ts";
import { FatalToolError, messageOf } from "../../base/errors.ts";
import type { ResolvedPath } from "../../workspace/paths.ts";
import type { Rewrite } from "../../workspace/language.ts";
import { required } from "../../workspace/language.ts";
import { findSymbol, symbolParameters } from "./symbols.ts";
import type { Tool } from "../tool.ts";
import { defineTool } from "../tool.ts";

export function renameTool(mode: EditMode): Tool {
  return defineTool({
    name: "rename",
    description: "Rename a symbol everywhere.",
    validator: symbolParameters.extend({ to: z.string().min(1) }),
    effect: "edit",
    async run(input, context) {
      const symbol = await findSymbol(input, context);
      const rewrites = await required(context.language).rename(symbol, input.to, context.signal);
      if (rewrites.length === 0) throw new Error("The language service cannot rename this. Use edit.");

      // Every file is checked before the first is changed, so that a refusal does not leave the rename half done.
      const steps: [ResolvedPath, Rewrite][] = [];
      for (const rewrite of rewrites) {
        const resolved = await context.authorizePath(rewrite.path);
        const found = await context.workspace.read(resolved.path);
        if (found?.flaw) throw new Error(found.flaw);
        applyRewrite(found?.text, resolved, rewrite);
        steps.push([resolved, rewrite]);
      }

      const rows: string[] = [];
      const shown: Shown[] = [];
      for (const [resolved, rewrite] of steps) {
        try {
          const changed = await context.workspace.change(
            resolved.path,
            (text) => applyRewrite(text, resolved, rewrite),
            context,
          );
          const { before, edited } = changed.revision;
          rows.push(heading(`Edited ${resolved.label} (${tally(edited)})`, edited.file, mode));
          shown.push(showingEdit(resolved.path, before, edited, []));
        } catch (error) {
          if (error instanceof FatalToolError) throw error;
          const left = steps.slice(shown.length).map(([{ label }]) => label);
          rows.push(messageOf(error), `Not renamed in ${left.join(", ")}.`);
          break;
        }
      }
      return { text: rows.join("\n"), shown, failed: shown.length < steps.length };
    },
  });
}

/** Applies a rewrite line by line, so that each line keeps its ending even if the editor has normalized them. */
function applyRewrite(text: string | undefined, { label }: ResolvedPath, rewrite: Rewrite) {
  const before = new FileText(text ?? "");
  const [known, wanted] = [new FileText(rewrite.before).lines(), new FileText(rewrite.after).lines()];
  if (before.lines().join("\n") !== known.join("\n"))
    throw new Error(`${label} has just changed. Try again.`);
  const hunks =
    known.length === wanted.length
      ? wanted.flatMap((line, start) =>
          line === known[start] ? [] : { start, end: start + 1, lines: [line] },
        )
      : [{ start: 0, end: known.length, lines: wanted }];
  const edited = applyHunks(before, hunks);
  return { text: edited.file.text, before, edited };
}
