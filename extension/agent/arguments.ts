// Finds a call's tool and validates its arguments, after correcting the mistakes that can have only one meaning.
import * as z from "zod";
import { messageOf } from "../base/errors.ts";
import {
  type AllowedValues,
  isAllowed,
  parametersOf,
  type ToolParameters,
} from "../dialects/parsing/schema.ts";
import { synonymsOf } from "../dialects/synonyms.ts";
import { truncate } from "../edits/listing.ts";
import type { Tool, ToolArguments } from "../tools/tool.ts";

/** Models that write JSON sometimes nest all of their arguments under one of these keys. */
export const ARGUMENT_WRAPPER_KEYS = ["arguments", "parameters", "input", "args"];
/** The most characters of the model's own text that an error message repeats. */
export const LONGEST_QUOTE = 300;
/** What models write for an optional parameter that they mean to leave out. */
const NO_VALUE = /^(null|none|undefined|)$/i;

const anyArguments = z.record(z.string(), z.unknown());
const compiledSchemas = new WeakMap<object, { parameters: ToolParameters; validator: z.ZodType }>();

/** Finds a tool by its name, or by a variant such as `Read`, `functions.read` or `read_file`. */
export function lookUpTool(name: string, tools: readonly Tool[]): Tool | undefined {
  const plain = snakeCase(name.trim().replace(/^\w+\./, "")).replace(/_(files?|dir|directory)$/, "");
  return tools.find((tool) => tool.name === name) ?? tools.find((tool) => tool.name === plain);
}

/** Returns the input for `tool.run`, or else a message that tells the model what is wrong. */
export function parseArguments(given: ToolArguments, tool: Tool): { input?: ToolArguments; error?: string } {
  try {
    const { parameters, validator } = compile(tool);
    const renamed = correctNames(unwrap(given, parameters), parameters);
    const { data, error } = validator.safeParse(
      correctValues(tool.normalize?.(renamed) ?? renamed, parameters),
      {
        error: ({ input }) => (input === undefined ? "missing" : undefined),
      },
    );
    return error ? { error: describeIssues(tool, parameters, error) } : { input: anyArguments.parse(data) };
  } catch (error) {
    // zod rejects a few keywords of JSON Schema, such as `if`. A call that cannot be checked must not run.
    return { error: `The arguments of ${tool.name} cannot be checked: ${messageOf(error)}` };
  }
}

function compile({ parameters: schema, validator }: Tool) {
  // zod looks for definitions under one key only, which depends on the draft, but real schemas use either key.
  const options = { defaultTarget: schema.definitions ? "draft-7" : "draft-2020-12" } as const;
  const compiled = compiledSchemas.get(schema) ?? {
    parameters: parametersOf(schema),
    validator: validator ?? z.fromJSONSchema({ ...schema, $schema: undefined }, options),
  };
  compiledSchemas.set(schema, compiled);
  return compiled;
}

function unwrap(given: ToolArguments, { declared }: ToolParameters): ToolArguments {
  const [only, another] = Object.entries(given);
  if (!only || another || !ARGUMENT_WRAPPER_KEYS.includes(only[0]) || declared.has(only[0])) return given;
  return anyArguments.safeParse(typeof only[1] === "string" ? parseJson(only[1]) : only[1]).data ?? given;
}

/** Maps other spellings and synonyms to the tool's own names, and drops each null that the schema does not allow. */
function correctNames(given: ToolArguments, { declared, additional }: ToolParameters): ToolArguments {
  const names = [...declared.keys()];
  const correct = (key: string) => {
    if (declared.has(key) || additional) return key;
    const plain = snakeCase(key);
    return (
      names.find((name) => snakeCase(name) === plain || synonymsOf(name, names).includes(plain)) ?? plain
    );
  };
  const entries = Object.entries(given).filter(
    ([key, value]) => value !== null || (declared.get(correct(key)) ?? additional)?.constants.includes(null),
  );
  const renamed = entries.map(([key, value]) => [correct(key), value] as const);
  // If two keys mean the same parameter, they keep their names, so that validation rejects the call.
  return Object.fromEntries(new Map(renamed).size === renamed.length ? renamed : entries);
}

function correctValues(given: ToolArguments, { declared, required }: ToolParameters): ToolArguments {
  const entries = Object.entries(given).flatMap(([name, written]) => {
    const allowed = declared.get(name);
    const value = allowed ? convert(written, allowed) : written;
    const isBlank = typeof value === "string" && NO_VALUE.test(value.trim());
    const isOmitted = isBlank && allowed && !isAllowed(value, allowed) && !required.includes(name);
    return isOmitted ? [] : [[name, value] as const];
  });
  return Object.fromEntries(entries);
}

/** Converts a value to a type that the schema allows, as from `"2"` to 2, or from JSON text to an array. */
function convert(value: unknown, allowed: AllowedValues): unknown {
  if (isAllowed(value, allowed)) return value;
  if (typeof value !== "string" && typeof value !== "number" && typeof value !== "boolean") return value;
  const word = String(value).trim().toLowerCase();
  const choices = allowed.constants.filter((choice) => String(choice).toLowerCase() === word);
  if (choices.length === 1) return choices[0];
  const readings = [
    /^-?\d+(\.\d+)?$/.test(word) ? Number(word) : parseJson(String(value)),
    /^[01]$/.test(word) ? word === "1" : undefined,
    String(value),
  ];
  return readings.find((reading) => isAllowed(reading, allowed)) ?? value;
}

function describeIssues(
  { name }: Tool,
  { declared, required }: ToolParameters,
  { issues }: z.ZodError,
): string {
  const problems = issues.map(({ path, message }) => [...path.map(String), message].join(": ")).join("; ");
  const signature = [...declared.keys()].map((key) => (required.includes(key) ? key : `${key}?`));
  return `${truncate(problems, LONGEST_QUOTE)}. Call it as ${name}(${signature.join(", ")}).`;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function snakeCase(name: string): string {
  return name
    .replace(/(?<=[a-z])(?=[A-Z])/g, "_")
    .replaceAll("-", "_")
    .toLowerCase();
}
