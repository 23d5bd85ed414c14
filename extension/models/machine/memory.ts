export * from "../../worker/shared/memory.ts";
