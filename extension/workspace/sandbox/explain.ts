// Tells the model what the sandbox blocked. A program's own "Permission denied" would send it looking for a bug.
import { basename } from "node:path";
import { listed } from "../../base/wording.ts";
import { contains, labelIn } from "../paths.ts";
import type { Policy } from "./policy.ts";

export interface Evidence {
  readonly command: string;
  readonly output: string;
  readonly hasFailed: boolean;
  readonly policy: Policy;
  readonly folders: readonly string[];
  /** The paths that the command tried to write, as far as they are known. */
  readonly writes: readonly string[];
  readonly refusedHosts: readonly string[];
}

const WRITE_ERROR = /read-only file ?system|resource busy|\b(EROFS|EBUSY)\b/i;
const ACCESS_ERROR = /permission denied|operation not permitted|\b(EACCES|EPERM)\b/i;
const SOCKET_ERROR = /\b(listen|connect) EPERM|(sock|AF_UNIX|daemon)[^]{0,300}not permitted/i;
const NETWORK_ERROR =
  /connection refused|(couldn.t|could not|failed to|cannot) (connect|resolve)|network is unreachable|name resolution|fetch failed|\b(ECONNREFUSED|ENETUNREACH|EAI_AGAIN|ENOTFOUND)\b/i;
/** Quiet network clients print nothing when they fail. */
const NETWORK_CLIENT = /\b(curl|wget|nc|ssh|ping)\b/;
const MOST_NAMED = 3;

export function explainBlocks(evidence: Evidence): string[] {
  const { command, output, hasFailed, policy, refusedHosts } = evidence;
  const notes = [...explainWrites(evidence), ...explainReads(evidence)];
  const hosts = refusedHosts.filter((host) => hasFailed || output.includes(host));
  if (hosts.length > 0)
    notes.push(`The sandbox blocked the network: ${listed(hosts, MOST_NAMED)}. Ask for a host with hosts.`);
  else if (SOCKET_ERROR.test(output)) notes.push("The sandbox blocks Unix sockets.");
  else if (NETWORK_ERROR.test(output) || (hasFailed && NETWORK_CLIENT.test(command)))
    notes.push("The sandbox has no network. Its localhost has only the servers that your commands started.");

  if (notes.length === 0) return [];
  if (policy.writable.length === 0) return [...notes, "Plan mode is read-only."];
  return notes.length === 1 && hosts.length > 0
    ? notes
    : [...notes, "If that is needed, ask the user with unsandboxed."];
}

function explainWrites({ command, output, policy, folders, writes }: Evidence): string[] {
  const isDenied = WRITE_ERROR.test(output) || (process.platform === "darwin" && ACCESS_ERROR.test(output));
  if (!isDenied) return [];
  const whyBlocked = (path: string) => {
    if (policy.hidden.some((hidden) => contains(hidden, path))) return "it is secret or excluded";
    const reason = [...policy.readOnly].find(([readOnly]) => contains(readOnly, path))?.[1];
    if (reason ?? policy.writable.some((folder) => contains(folder, path))) return reason;
    return policy.writable.length > 0
      ? "only the workspace and $TMPDIR can be written"
      : "only $TMPDIR can be written";
  };
  // Programs try many writes that they can do without, so only those that the command or its output names count.
  const blocked = writes
    .filter((path) => !path.startsWith("/dev/") && (output + command).includes(basename(path)))
    .flatMap((path) => {
      const reason = whyBlocked(path);
      return reason ? `${labelIn(folders, path)} (${reason})` : [];
    });
  if (blocked.length === 0)
    return ["The sandbox blocks writes outside the workspace and $TMPDIR, and to protected files."];
  return [`The sandbox blocked writing ${listed(blocked.reverse(), MOST_NAMED)}.`];
}

function explainReads({ output, policy, folders }: Evidence): string[] {
  // A hidden file cannot be opened, and a hidden folder looks empty.
  if (!ACCESS_ERROR.test(output) && !/no such file|ENOENT/i.test(output)) return [];
  const words = new Set(output.split(/[^\p{L}\p{N}_.-]+/u));
  const named = policy.hidden.filter((path) => words.has(basename(path)));
  if (named.length === 0) return [];
  return [
    `The sandbox hides ${listed(
      named.map((path) => labelIn(folders, path)),
      MOST_NAMED,
    )}, as secret or excluded.`,
  ];
}
