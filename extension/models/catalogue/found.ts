export * from "./installed-models.ts";
