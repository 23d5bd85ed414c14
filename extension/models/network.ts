// All HTTP requests use this `fetch`. Import the file lazily, because undici is large and a local model needs none.
import { Agent, EnvHttpProxyAgent, fetch } from "undici";
import { messageOf } from "../base/errors.ts";

export type Fetch = typeof globalThis.fetch;

export interface FetchOptions {
  /** A proxy's address, or `false` for none. By default `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` decide. */
  readonly proxy?: string | false;
  /** How long the other side may stay silent before the request fails. With 0 there is no limit. */
  readonly idleTimeoutMs: number;
}

export function createFetch({ proxy, idleTimeoutMs }: FetchOptions): Fetch {
  const limits = { headersTimeout: idleTimeoutMs, bodyTimeout: idleTimeoutMs };
  const dispatcher =
    proxy === false
      ? new Agent(limits)
      : new EnvHttpProxyAgent({ ...limits, httpProxy: proxy, httpsProxy: proxy });
  // The cast is needed because undici declares its own copies of the global `fetch` types.
  return ((input: string, init?: object) => fetch(input, { ...init, dispatcher })) as unknown as Fetch;
}

/** Returns the innermost message, such as ECONNREFUSED, which `fetch` wraps in errors that say only that it failed. */
export function rootCause(error: unknown): string {
  if (error instanceof AggregateError) return rootCause(error.errors[0]);
  return error instanceof Error && error.cause instanceof Error ? rootCause(error.cause) : messageOf(error);
}
