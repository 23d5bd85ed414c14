// Tells public web addresses from those of this machine or a private network, which need the user's approval.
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

/** Whether the host is private by its name or number alone, without a DNS lookup. */
export function isPrivateHost({ hostname }: URL): boolean {
  const host = hostname.replace(/^\[|\]$|\.+$/g, "");
  return ipaddr.isValid(host) ? isPrivate(host) : PRIVATE_NAME.test(host);
}

/** Whether the host is private, or DNS resolves it to a private address. */
export async function resolvesToPrivate(url: URL, resolve: Resolver): Promise<boolean> {
  if (isPrivateHost(url)) return true;
  const isNumeric = ipaddr.isValid(url.hostname.replace(/^\[|\]$/g, ""));
  return !isNumeric && (await resolve(url.hostname)).some(isPrivate);
}

function isPrivate(address: string): boolean {
  const parsed = ipaddr.process(address);
  const isOwn = Object.values(networkInterfaces()).some((own) =>
    own?.some((each) => each.address === parsed.toString()),
  );
  return isOwn || parsed.range() !== "unicast";
}
