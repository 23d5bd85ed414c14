export * from "../../worker/shared/ds4-process.ts";
