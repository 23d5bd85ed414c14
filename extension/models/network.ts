// All HTTP goes through here. Import it lazily: the native engine has no use for it.
import { Agent, EnvHttpProxyAgent, fetch } from "undici";
import { messageOf } from "../base/errors.ts";

export type Fetch = typeof globalThis.fetch;

export interface Route {
  /** A proxy's address, or `false` for none. By default `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` decide. */
  readonly proxy?: string | false;
  /** How long the other side may stay silent. 0 is for ever. */
  readonly patienceMs: number;
}

export function fetchOver({ proxy, patienceMs }: Route): Fetch {
  const limits = { headersTimeout: patienceMs, bodyTimeout: patienceMs };
  const dispatcher =
    proxy === false
      ? new Agent(limits)
      : new EnvHttpProxyAgent({ ...limits, httpProxy: proxy, httpsProxy: proxy });
  // undici's types are those of the global `fetch`, declared a second time.
  return ((input: string, init?: object) => fetch(input, { ...init, dispatcher })) as unknown as Fetch;
}

/** `fetch` wraps the telling error, such as ECONNREFUSED, in others that say only that it failed. */
export function rootCause(error: unknown): string {
  if (error instanceof AggregateError) return rootCause(error.errors[0]);
  return error instanceof Error && error.cause instanceof Error ? rootCause(error.cause) : messageOf(error);
}
