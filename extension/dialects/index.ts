import { chatml } from "./chatml.ts";
import { deepseek } from "./deepseek.ts";
import type { Dialect } from "./dialect.ts";

/** Chooses the dialect for a model file. Returns undefined if its family is not supported. */
export function dialectFor(architecture: string, template: string, name = ""): Dialect | undefined {
  if (architecture === "deepseek4") {
    // A file may have no chat template, or that of another release, so its name counts too.
    return deepseek(name.includes("0731") || template.includes("Beyond maximum") ? "0731" : "preview");
  }
  return template.includes("<|im_start|>") ? chatml(template, name) : undefined;
}
