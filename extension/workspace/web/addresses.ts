// Tells public web addresses from those of this machine or a private network, which need the user's approval.
import { lookup } from "node:dns/promises";
import { networkInterfaces } from "node:os";
import ipaddr from "ipaddr.js";

/** Gives the addresses of a host name, or none if it is unknown. */
export type Resolver = (host: string) => Promise<string[]>;

const PRIVATE_NAME = /^[^.]*$|\.(localhost|local|localdomain|internal|intranet|lan|home|corp|home\.arpa)$/;

/** Parses a URL, and throws unless it is HTTP or HTTPS. */
export function parseWebUrl(given: string): URL {
  const url = URL.parse(given);
  if (!url || !["http:", "https:"].includes(url.protocol))
    throw new Error("Only addresses that begin with http:// or https:// can be opened.");
  return url;
}

export async function systemResolver(host: string): Promise<string[]> {
  const found = await lookup(host, { all: true }).catch(() => []);
  return found.map(({ address }) => address);
}

/** Returns the host without the brackets of an IPv6 address, or the final dot of a name. */
export function bareHost({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$|\.+$/g, "");
}

/** Whether the host is private by its name or number alone, without a DNS lookup. */
export function isPrivateHost(url: URL): boolean {
  const host = bareHost(url);
  return ipaddr.isValid(host) ? isPrivateAddress(host) : PRIVATE_NAME.test(host);
}

/** Whether the host is private, or DNS resolves it to a private address. */
export async function resolvesToPrivate(url: URL, resolve: Resolver): Promise<boolean> {
  if (isPrivateHost(url)) return true;
  const host = bareHost(url);
  return !ipaddr.isValid(host) && (await resolve(host)).some(isPrivateAddress);
}

export function isPrivateAddress(address: string): boolean {
  const parsed = ipaddr.process(address);
  const isOwn = Object.values(networkInterfaces()).some((own) =>
    own?.some((each) => each.address === parsed.toString()),
  );
  return isOwn || parsed.range() !== "unicast";
}
