import { GIB } from "../machine/bytes.ts";

/** A model that first run can offer. Exact sizes and checksums come from the hub, with the download. */
export interface Offer {
  /** For the command line. */
  readonly id: string;
  readonly name: string;
  readonly repository: string;
  /** The file's name, without `.gguf` or the number of a shard. */
  readonly file: string;
  /** Rounded, from the publisher's listing. */
  readonly bytes: number;
  readonly contextBytesPerToken: number;
  /** Roughly how much of the weights is read for each token, where that is not all of them. */
  readonly activeBytes?: number;
  /** In tokens a second. Where it would be slower, a later model serves better. */
  readonly leastSpeed?: number;
}

const GB = 1e9;
const KIB = 1024;

/** The most capable first. */
export const CATALOGUE: readonly Offer[] = [
  {
    id: "v4-flash-q4",
    name: "DeepSeek V4 Flash (4-bit)",
    repository: "antirez/deepseek-v4-gguf",
    file: "DeepSeek-V4-Flash-Q4KExperts-F16HC-F16Compressor-F16Indexer-Q8Attn-Q8Shared-Q8Out-chat-v2-imatrix-0731",
    bytes: 153 * GIB,
    contextBytesPerToken: 16 * KIB,
    activeBytes: 12 * GB,
  },
  {
    id: "v4-flash",
    name: "DeepSeek V4 Flash (2-bit)",
    repository: "antirez/deepseek-v4-gguf",
    file: "DeepSeek-V4-Flash-IQ2XXS-w2Q2K-AProjQ8-SExpQ8-OutQ8-chat-v2-imatrix-0731",
    bytes: 81 * GIB,
    contextBytesPerToken: 16 * KIB,
    activeBytes: 10 * GB,
  },
  {
    id: "qwen3.8-27b-q8",
    name: "Qwen3.8 27B (8-bit)",
    repository: "unsloth/Qwen3.8-27B-GGUF",
    file: "Qwen3.8-27B-Q8_0",
    bytes: 29 * GB,
    contextBytesPerToken: 64 * KIB,
    leastSpeed: 15,
  },
  {
    id: "qwen3.8-27b",
    name: "Qwen3.8 27B (4-bit)",
    repository: "unsloth/Qwen3.8-27B-GGUF",
    file: "Qwen3.8-27B-UD-Q4_K_XL",
    bytes: 17.6 * GB,
    contextBytesPerToken: 64 * KIB,
    leastSpeed: 10,
  },
  {
    id: "qwen3.6-35b-q8",
    name: "Qwen3.6 35B-A3B (8-bit)",
    repository: "unsloth/Qwen3.6-35B-A3B-GGUF",
    file: "Qwen3.6-35B-A3B-Q8_0",
    bytes: 36.9 * GB,
    contextBytesPerToken: 20 * KIB,
    activeBytes: 3.6 * GB,
    leastSpeed: 15,
  },
  {
    id: "qwen3.6-35b",
    name: "Qwen3.6 35B-A3B (4-bit)",
    repository: "unsloth/Qwen3.6-35B-A3B-GGUF",
    file: "Qwen3.6-35B-A3B-UD-Q4_K_M",
    bytes: 22.1 * GB,
    contextBytesPerToken: 20 * KIB,
    activeBytes: 2.7 * GB,
  },
  {
    id: "qwen3.5-9b",
    name: "Qwen3.5 9B (4-bit)",
    repository: "unsloth/Qwen3.5-9B-GGUF",
    file: "Qwen3.5-9B-Q4_K_M",
    bytes: 5.7 * GB,
    contextBytesPerToken: 32 * KIB,
  },
  {
    id: "qwen3.5-4b",
    name: "Qwen3.5 4B (4-bit)",
    repository: "unsloth/Qwen3.5-4B-GGUF",
    file: "Qwen3.5-4B-Q4_K_M",
    bytes: 2.7 * GB,
    contextBytesPerToken: 32 * KIB,
  },
];
