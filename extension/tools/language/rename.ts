import * as z from "zod";
import { FatalToolError, messageOf } from "../../base/errors.ts";
import { FileText } from "../../edits/file-text.ts";
import { applyHunks, formatLineCounts } from "../../edits/hunks.ts";
import { listingHeading } from "../../edits/listing.ts";
import type { EditMode } from "../../edits/modes.ts";
import { editRecord, type ShownLines } from "../../edits/shown-lines.ts";
import { type FileRewrite, requireLanguageServices } from "../../workspace/language.ts";
import type { ResolvedPath } from "../../workspace/paths.ts";
import { defineTool, type Tool } from "../tool.ts";
import { findSymbol, symbolParameters } from "./symbols.ts";

export function renameTool(mode: EditMode): Tool {
  return defineTool({
    name: "rename",
    description: "Rename a symbol everywhere.",
    validator: symbolParameters.extend({ to: z.string().min(1) }),
    effect: "edit",
    async run(input, context) {
      const symbol = await findSymbol(input, context);
      const rewrites = await requireLanguageServices(context.language).rename(
        symbol,
        input.to,
        context.signal,
      );
      if (rewrites.length === 0) throw new Error("The language service cannot rename this. Use edit.");

      // Every file is checked before the first is changed, so that a refusal does not leave the rename half done.
      const steps: [ResolvedPath, FileRewrite][] = [];
      for (const rewrite of rewrites) {
        const resolved = await context.authorizePath(rewrite.path);
        const found = await context.workspace.read(resolved.path);
        if (found?.encodingError) throw new Error(found.encodingError);
        applyRewrite(found?.text, resolved, rewrite);
        steps.push([resolved, rewrite]);
      }

      const rows: string[] = [];
      const shown: ShownLines[] = [];
      for (const [resolved, rewrite] of steps) {
        try {
          const changed = await context.workspace.change(
            resolved.path,
            (text) => applyRewrite(text, resolved, rewrite),
            context,
          );
          const { before, edited } = changed.revision;
          rows.push(
            listingHeading(`Edited ${resolved.label} (${formatLineCounts(edited)})`, edited.file, mode),
          );
          shown.push(editRecord(resolved.path, before, edited, []));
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
function applyRewrite(text: string | undefined, { label }: ResolvedPath, rewrite: FileRewrite) {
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
