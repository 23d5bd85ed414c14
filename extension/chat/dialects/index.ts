import { chatml } from "./chatml.ts";
import { deepseek } from "./deepseek.ts";
import type { Dialect } from "./dialect.ts";

/** The dialect of a model file, by its architecture and chat template, if it is one that we speak. */
export function dialectFor(architecture: string, template: string): Dialect | undefined {
  if (architecture === "deepseek4") return deepseek;
  return template.includes("<|im_start|>") ? chatml(template) : undefined;
}
