import * as z from "zod";

/** Lines of a file as the model saw them. Part of the journal's format. */
export const shown = z.object({ path: z.string(), firstLine: z.number(), lines: z.array(z.string()) });
export type Shown = z.infer<typeof shown>;

export class Snapshots {
  readonly #seen: Shown[] = [];

  record(lines: Shown): void {
    this.#seen.push(lines);
  }
}
