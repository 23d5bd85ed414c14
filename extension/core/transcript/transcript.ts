import type { ReplyPart } from "../../dialects/messages.ts";
import type { Entry } from "../../sessions/entries.ts";
import { changeCall, grow } from "./streaming.ts";
import { answered, itemOf, wholeCall } from "./from-journal.ts";
import type { Call, Item, NoticeItem, Placed, ReplyItem, TranscriptChange } from "./items.ts";

const PAGE_ITEMS = 30;
const BLANK = { reasoning: "", text: "", calls: [] };

/** What the panel shows of one session: the journal's entries, the reply being sampled, and notices. */
export class Transcript {
  readonly #onChange: (change: TranscriptChange) => void;
  readonly #items: Item[] = [];
  /** The entry behind each item that has one, by key. */
  readonly #sources = new Map<number, Entry>();
  /** Where the cards of the latest reply's calls are, by call id. */
  #cards = new Map<string, { key: number; index: number }>();
  readonly #turns: number[] = [];
  #entries: readonly Entry[] = [];
  #taken = 0;
  #live: { reply: ReplyItem; since: number } | undefined;

  constructor(onChange: (change: TranscriptChange) => void) {
    this.#onChange = onChange;
  }

  /** The items just before that key, by default the last ones. */
  page(before = this.#items.length): Item[] {
    return this.#items.slice(Math.max(0, before - PAGE_ITEMS), before);
  }

  /** The keys of the prompts. */
  turns(): readonly number[] {
    return this.#turns;
  }

  prompt(turn: number): Extract<Entry, { role: "user" }> {
    const entry = this.#sources.get(turn);
    if (entry?.role !== "user") throw new Error("That message is no longer shown.");
    return entry;
  }

  /** Takes in the entries that are new since the last call. */
  catchUp(entries: readonly Entry[]): void {
    for (const entry of entries.slice(this.#taken)) this.#take(entry);
    this.#entries = entries;
    this.#taken = entries.length;
  }

  stream(part: ReplyPart): void {
    const live = (this.#live ??= this.#beginReply());
    if (part.type !== "reasoning" && live.reply.reasoning && live.reply.reasoningMs === undefined) {
      live.reply = { ...live.reply, reasoningMs: Date.now() - live.since };
      this.#put(live.reply);
    }
    const { key } = live.reply;
    this.#items[key] = live.reply = grow(live.reply, part);
    this.#onChange({ type: "grow", key, part });
  }

  /** Shows the reply being sampled as stopped. The journal's version of it may still follow. */
  freeze(): void {
    if (this.#live) this.#put({ ...this.#live.reply, calls: [], state: "stopped" });
  }

  /** Voids the reply being sampled. What is sampled next goes below whatever has been said meanwhile. */
  restart(): void {
    if (this.#live) this.#put({ ...this.#live.reply, ...BLANK, state: "complete" });
    this.#live = undefined;
  }

  endTurn(): void {
    this.freeze();
    this.#live = undefined;
  }

  changeCall(callId: string, change: (call: Call) => Partial<Call>): void {
    const card = this.#cards.get(callId);
    const reply = card && this.#items[card.key];
    if (card && reply?.kind === "reply") this.#put(changeCall(reply, card.index, change));
  }

  notify(severity: NoticeItem["severity"], text: string): void {
    this.#put({ kind: "notice", ...this.#nextPlace(), severity, text });
  }

  /** The unclipped text of an item, or of one of its calls. */
  whole(key: number, callIndex = -1): string | undefined {
    const entry = this.#sources.get(key);
    const call = entry?.role === "assistant" ? entry.calls[callIndex] : undefined;
    if (!entry || !call) return entry?.text;
    const since = this.#entries.slice(this.#entries.indexOf(entry));
    return wholeCall(call, since.find((later) => later.role === "tool" && later.callId === call.id)?.text);
  }

  #take(entry: Entry): void {
    if (entry.role === "tool") {
      this.changeCall(entry.callId, (call) => answered(call, entry));
      return;
    }
    const streamed = entry.role === "assistant" ? this.#live?.reply : undefined;
    const key = streamed?.key ?? this.#items.length;
    if (entry.role === "user") this.#turns.push(key);
    if (entry.role === "assistant") {
      this.#live = undefined;
      this.#cards = new Map(entry.calls.map(({ id }, index) => [id, { key, index }]));
    }
    this.#sources.set(key, entry);
    this.#put(itemOf(entry, { ...this.#nextPlace(), key }));
  }

  #beginReply(): { reply: ReplyItem; since: number } {
    const reply: ReplyItem = {
      kind: "reply",
      ...this.#nextPlace(),
      ...BLANK,
      state: "sampling",
    };
    this.#put(reply);
    return { reply, since: Date.now() };
  }

  #nextPlace(): Placed {
    return { key: this.#items.length, turn: this.#turns.at(-1) };
  }

  #put(item: Item): void {
    this.#items[item.key] = item;
    this.#onChange({ type: "put", item });
  }
}
