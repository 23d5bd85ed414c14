import type { StoredReview } from "../../review/store.ts";
import { saveRecord } from "../../review/store.ts";

export class ReviewStorage {
  readonly save: (record: StoredReview) => Promise<void>;

  constructor(home: string) {
    this.save = (record) => saveRecord(home, record.path, record);
  }
}
