import { chatml } from "./chatml.ts";
import { deepseek } from "./deepseek.ts";
import type { Dialect } from "./dialect.ts";

/** The dialect of a model file, by its architecture, chat template and name, if it is one that we speak. */
export function dialectFor(architecture: string, template: string, name = ""): Dialect | undefined {
  if (architecture === "deepseek4") {
    // A file need not carry its own release's template.
    return deepseek(name.includes("0731") || template.includes("Beyond maximum") ? "0731" : "preview");
  }
  return template.includes("<|im_start|>") ? chatml(template, name) : undefined;
}
