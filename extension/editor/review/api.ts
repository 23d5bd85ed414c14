import type { Review as CoreReview } from "../../review/review.ts";
import type { ReviewUi } from "./ui.ts";

export type { ChangedFile } from "../../review/review.ts";
export type Review = CoreReview & Pick<ReviewUi, "showDiff">;
