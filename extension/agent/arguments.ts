// Takes a call as it was meant, wherever it can mean only one thing. What is left is for the tool's schema to judge.
import * as z from "zod";
import type { ToolSchema } from "../dialects/messages.ts";
import { synonymsOf } from "../dialects/synonyms.ts";
import type { Tool } from "../tools/tool.ts";

type Arguments = Record<string, unknown>;
type Property = ToolSchema["parameters"]["properties"][string];

/** What models that write JSON wrap their parameters in by mistake. */
export const WRAPPERS = ["arguments", "parameters", "input", "args"];
/** Ways to give an option no value. */
const NOTHING = /^(null|none|undefined|)$/i;

const anyArguments = z.record(z.string(), z.unknown());

/** The tool that a name stands for, also as `Read`, `functions.read` or `read_file`. */
export function toolNamed(name: string, tools: readonly Tool[]): Tool | undefined {
  const plain = snakeCase(name.trim().replace(/^\w+\./, "")).replace(/_(files?|dir|directory)$/, "");
  return tools.find((tool) => tool.name === name) ?? tools.find((tool) => tool.name === plain);
}

export function argumentsAsMeant(given: Arguments, tool: Tool, { parameters }: ToolSchema): Arguments {
  const { properties, required = [] } = parameters;
  const names = Object.keys(properties);
  const entries = Object.entries(unwrapped(given)).filter(([, value]) => value !== null);
  const renamed = entries.map(([key, value]) => {
    const plain = snakeCase(key);
    const name = names.find((each) => each === plain || synonymsOf(each, names).includes(plain)) ?? plain;
    return [name, value] as const;
  });
  // Two values for one parameter have no one meaning, so they are left to be refused.
  const isClear = new Set(renamed.map(([name]) => name)).size === renamed.length;
  const input = Object.fromEntries(isClear ? renamed : entries);

  const converted = Object.entries(tool.interpret?.(input) ?? input).flatMap(([name, value]) => {
    const property = properties[name];
    const isText = property?.type === "string" && !property.enum;
    const isLeftOut = typeof value === "string" && (isText ? value === "" : NOTHING.test(value.trim()));
    return isLeftOut && !required.includes(name)
      ? []
      : [[name, property ? convert(value, property) : value] as const];
  });
  return Object.fromEntries(converted);
}

function unwrapped(given: Arguments): Arguments {
  const [only, another] = Object.entries(given);
  if (!only || another || !WRAPPERS.includes(only[0])) return given;
  try {
    return anyArguments.parse(typeof only[1] === "string" ? JSON.parse(only[1]) : only[1]);
  } catch {
    return given;
  }
}

function convert(value: unknown, { type, enum: choices }: Property): unknown {
  if (typeof value !== "string" && typeof value !== "number" && typeof value !== "boolean") return value;
  const word = String(value).trim().toLowerCase();
  if (Array.isArray(choices)) return choices.includes(word) ? word : value;
  if (type === "integer") return /^-?\d+(\.0+)?$/.test(word) ? Number(word) : value;
  if (type === "boolean") return /^(true|false|[01])$/.test(word) ? word === "true" || word === "1" : value;
  return String(value);
}

function snakeCase(name: string): string {
  return name
    .replace(/(?<=[a-z])(?=[A-Z])/g, "_")
    .replaceAll("-", "_")
    .toLowerCase();
}
