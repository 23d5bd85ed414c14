export * from "../../worker/shared/model-file.ts";
