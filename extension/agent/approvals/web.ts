// Decides whether a web search or a visit to a page needs approval.
import { isPrivateHost, parseWebUrl } from "../../workspace/web/addresses.ts";
import type { BrowsingSession } from "../../workspace/web/browsing-session.ts";
import type { ApprovalRequest, Grant } from "./permissions.ts";

const TITLE = "Open this page?";
const OPENS_CHROME = "It opens in Chrome, with a profile of its own.";
const PRIVATE = "This address is on your machine or your private network.";
const UNKNOWN = "Neither you nor a page gave this address. An address can carry your code away.";
const QUERY_LEAVES = "The query leaves your machine. Check that it holds nothing private.";

export interface WebContext {
  readonly browsing: BrowsingSession;
  readonly grants: readonly Grant[];
  /** What the user typed in this session. */
  readonly prompts: readonly string[];
}

export function requestForSearch(
  query: string,
  { browsing, grants }: WebContext,
): ApprovalRequest | undefined {
  if (grants.some(({ kind }) => kind === "search")) return undefined;
  return {
    title: `Search ${browsing.searchAddress(query).host} for this?`,
    subject: query,
    notes: [QUERY_LEAVES, OPENS_CHROME],
    grants: [{ kind: "search" }, { kind: "browse" }],
  };
}

/** Yields the questions in order. A DNS lookup can itself leak data in the name, so it waits for the first answer. */
export async function* requestsForVisit(given: string, context: WebContext): AsyncGenerator<ApprovalRequest> {
  const { browsing, grants, prompts } = context;
  const url = parseWebUrl(given);
  const question = { title: TITLE, subject: url.href };
  if (isPrivateHost(url)) {
    yield { ...question, notes: [PRIVATE, OPENS_CHROME] };
    return;
  }
  if (!browsing.hasShown(url) && !prompts.some((prompt) => addressesIn(prompt).includes(url.href)))
    yield { ...question, notes: [UNKNOWN, OPENS_CHROME] };
  else if (!browsing.hasBeenUsed && !grants.some(({ kind }) => kind === "browse"))
    yield { ...question, notes: [OPENS_CHROME], grants: [{ kind: "browse" }] };
  if (await browsing.resolvesToPrivate(url)) yield { ...question, notes: [PRIVATE] };
}

/** Punctuation after an address may or may not be part of it. */
function addressesIn(text: string): string[] {
  const written = text.match(/https?:\/\/[^\s<>"`]+/gi) ?? [];
  return written
    .flatMap((each) => [each, each.replace(/[.,;:!?]+$/, ""), each.replace(/[.,;:!?')\]]+$/, "")])
    .flatMap((each) => URL.parse(each)?.href ?? []);
}
