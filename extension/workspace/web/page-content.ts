import * as z from "zod";

/** What `page/main.ts` makes of a page. It runs among the page's own scripts, so its answer is checked. */
export const pageContent = z.object({ title: z.string(), markdown: z.string() });
export type PageContent = z.infer<typeof pageContent>;

/** `results` keeps a search page's hits, where `article` would look for a story in it. */
export type Reading = "article" | "results";
