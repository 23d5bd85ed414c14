import * as z from "zod";

/** What `page/main.ts` returns. The page's own scripts could tamper with it, so it is validated. */
export const pageContent = z.object({ title: z.string(), markdown: z.string() });
export type PageContent = z.infer<typeof pageContent>;

/** How to read a page: `article` extracts its main text, and `results` lists the hits of a search engine. */
export type Reading = "article" | "results";
