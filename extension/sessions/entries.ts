import * as z from "zod";
import { assistantMessage, noteMessage, toolMessage, userMessage } from "../chat/messages.ts";
import { shown } from "../edits/snapshots.ts";

const filed = { id: z.string(), time: z.number(), shown: z.array(shown).optional() };

/** A message as the journal holds it. */
export const entry = z.discriminatedUnion("role", [
  userMessage.extend(filed),
  noteMessage.extend(filed),
  assistantMessage.extend(filed),
  toolMessage.extend(filed),
]);
export type Entry = z.infer<typeof entry>;
