import { createHash } from "node:crypto";
import { appendFile, mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { StoredReview } from "../../edits/pending-file.ts";
import { storedReview } from "../../edits/pending-file.ts";
import { writeWhole } from "../../files/whole.ts";
import { OWNER_ONLY_FILE, OWNER_ONLY_FOLDER, reviewFolder } from "../../paths.ts";

/** Keeps pending changes, and what sessions have yet to hear of them, across windows. */
export class ReviewStorage {
  readonly #folder: string;

  constructor(home: string) {
    this.#folder = reviewFolder(home);
  }

  /** Passes over what it cannot read: the originals are in the history too. */
  async load(): Promise<StoredReview[]> {
    const names = (await readdir(this.#folder).catch(() => [])).filter((name) => name.endsWith(".json"));
    const read = async (name: string) =>
      storedReview.parse(JSON.parse(await readFile(join(this.#folder, name), "utf8")));
    const results = await Promise.allSettled(names.map(read));
    return results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
  }

  async save(review: StoredReview): Promise<void> {
    await mkdir(this.#folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
    await writeWhole(this.#reviewPath(review.path), (file) => file.writeFile(JSON.stringify(review)));
  }

  async remove(path: string): Promise<void> {
    await rm(this.#reviewPath(path), { force: true });
  }

  async addNews(session: string, line: string): Promise<void> {
    await mkdir(this.#folder, { recursive: true, mode: OWNER_ONLY_FOLDER });
    await appendFile(this.#newsPath(session), `${line}\n`, { mode: OWNER_ONLY_FILE });
  }

  async takeNews(session: string): Promise<string[]> {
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
