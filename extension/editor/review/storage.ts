import { createHash } from "node:crypto";
import { appendFile, mkdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { StoredReview } from "../../review/pending-file.ts";
import { storedReview } from "../../review/pending-file.ts";
import { writeAtomic } from "../../base/write-atomic.ts";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER } from "../../base/paths.ts";
import { readStoredReviews, reviewFolder } from "./stored.ts";

/** Keeps pending changes, and what sessions have yet to hear of them, across windows. */
export class ReviewStorage {
  readonly #folder: string;

  constructor(home: string) {
    this.#folder = reviewFolder(home);
  }

  async load(): Promise<StoredReview[]> {
    return (await readStoredReviews(this.#folder)).flatMap((json) => storedReview.safeParse(json).data ?? []);
  }

  async save(review: StoredReview): Promise<void> {
    await mkdir(this.#folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
    await writeAtomic(this.#reviewPath(review.path), (file) => file.writeFile(JSON.stringify(review)));
  }

  async remove(path: string): Promise<void> {
    await rm(this.#reviewPath(path), { force: true });
  }

  async addNews(session: string, line: string): Promise<void> {
    await mkdir(this.#folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
    await appendFile(this.#newsPath(session), `${line}\n`, { mode: OWNER_ONLY_FILE });
  }

  async takeFeedback(session: string): Promise<string[]> {
    const news = await readFile(this.#newsPath(session), "utf8").catch(() => "");
    if (news) await rm(this.#newsPath(session));
    return news.split("\n").filter(Boolean);
  }

  #reviewPath(path: string): string {
    return join(this.#folder, `${createHash("sha256").update(path).digest("hex")}.json`);
  }

  #newsPath(session: string): string {
    return join(this.#folder, `${session}.news`);
  }
}
