export type { ReviewTracker } from "../../review/tracker.ts";
