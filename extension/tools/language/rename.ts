import * as z from "zod";
import { FileText } from "../../edits/file-text.ts";
import { applyHunks, tally } from "../../edits/hunks.ts";
import { heading } from "../../edits/listing.ts";
import type { EditMode } from "../../edits/modes.ts";
import type { Shown } from "../../edits/shown.ts";
import { showingEdit } from "../../edits/shown.ts";
import { messageOf } from "../../base/errors.ts";
import type { ResolvedPath } from "../../workspace/paths.ts";
import type { Rewrite } from "../../workspace/language.ts";
import { required } from "../../workspace/language.ts";
import { findSymbol, symbolParameters } from "./symbols.ts";
import type { Tool } from "../tool.ts";
import { FatalToolError } from "../../base/errors.ts";

const parameters = symbolParameters.extend({ to: z.string().min(1) });

export function renameTool(mode: EditMode): Tool<typeof parameters> {
  return {
    name: "rename",
    description: "Rename a symbol everywhere.",
    parameters,
    effect: "edit",
    async run(input, context) {
      const spot = await findSymbol(input, context);
      const rewrites = await required(context.language).rename(spot, input.to, context.signal);
      if (rewrites.length === 0) throw new Error("The language service cannot rename this. Use edit.");

      // Whatever can refuse does so before the first file is touched.
      const steps: [ResolvedPath, Rewrite][] = [];
      for (const rewrite of rewrites) {
        const place = await context.authorizePath(rewrite.path);
        const found = await context.workspace.read(place.path);
        if (found?.flaw) throw new Error(found.flaw);
        revise(found?.text, place, rewrite);
        steps.push([place, rewrite]);
      }

      const rows: string[] = [];
      const shown: Shown[] = [];
      for (const [place, rewrite] of steps) {
        try {
          const changed = await context.workspace.change(
            place.path,
            (text) => revise(text, place, rewrite),
            context,
          );
          const { before, edited } = changed.revision;
          rows.push(heading(`Edited ${place.label} (${tally(edited)})`, edited.file, mode));
          shown.push(showingEdit(place.path, before, edited, []));
        } catch (error) {
          if (error instanceof FatalToolError) throw error;
          const left = steps.slice(shown.length).map(([{ label }]) => label);
          rows.push(messageOf(error), `Not renamed in ${left.join(", ")}.`);
          break;
        }
      }
      return { text: rows.join("\n"), shown, failed: shown.length < steps.length };
    },
  };
}

/** Goes by lines, so that each keeps its own ending whatever the editor made of it. */
function revise(text: string | undefined, { label }: ResolvedPath, rewrite: Rewrite) {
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
