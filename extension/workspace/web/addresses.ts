import { networkInterfaces } from "node:os";
import ipaddr from "ipaddr.js";

/** Gives the addresses of a host name, or none if it is unknown. */
export type Resolver = (host: string) => Promise<string[]>;

const PRIVATE_NAME = /^[^.]*$|\.(localhost|local|localdomain|internal|intranet|lan|home|corp|home\.arpa)$/;

export function webAddress(given: string): URL {
  const url = URL.parse(given);
  if (!url || !["http:", "https:"].includes(url.protocol))
    throw new Error("Only addresses that begin with http:// or https:// can be opened.");
  return url;
}

/** Whether an address is this machine's or a private network's on the face of it, with no look-up. */
export function looksPrivate({ hostname }: URL): boolean {
  const host = hostname.replace(/^\[|\]$|\.+$/g, "");
  return ipaddr.isValid(host) ? isPrivate(host) : PRIVATE_NAME.test(host);
}

export async function leadsInward(url: URL, resolve: Resolver): Promise<boolean> {
  if (looksPrivate(url)) return true;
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
