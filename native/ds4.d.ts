// The whole boundary of the DS4 library. Slow work runs off the event loop and returns a promise.
// An engine does one such thing at a time, and throws if asked for anything else meanwhile;
// only `tokenize` and `interrupt` are always allowed.

export interface Library {
  /** Names the build of the kernels. A saved state suits only the build that made it. */
  readonly build: string;
  /** Loads the best CPU plug-in in `folder`, and every GPU plug-in that works. Call it first, once. */
  loadPlugins(folder: string): Promise<Hardware>;
  /** Why the plug-in at `path`, which `loadPlugins` passed over, does not load. */
  explainPlugin(path: string): Promise<string>;
  /** A GGUF file's text and 32-bit integer metadata, read without its weights. */
  readMetadata(path: string): Promise<Record<string, string | number | undefined>>;
  /** The memory that `load` would take with no layer moved off a GPU to make room. It allocates none of it. */
  measure(options: LoadOptions): Promise<Footprint>;
  load(options: LoadOptions, onProgress: (fraction: number) => void): Promise<Engine>;
}

export interface Hardware {
  /** The physical cores that suit arithmetic: efficiency cores would slow the others down. */
  readonly cores: number;
  /** The names of the plug-ins that were loaded, such as `CPU` and `CUDA`. */
  readonly plugins: string[];
  /** Those that a model would use. */
  readonly gpus: Gpu[];
  /** The errors that the plug-ins logged as they looked for their devices. */
  readonly errors: string;
}

/** Memory is in bytes. */
export interface Gpu {
  readonly name: string;
  readonly plugin: string;
  /** Whether its memory is part of main memory. */
  readonly integrated: boolean;
  readonly total: number;
  readonly free: number;
}

/** In bytes. */
export interface Footprint {
  readonly weights: number;
  /** The KV state and the buffers of a pass. */
  readonly context: number;
  /** The part of those two that is meant for the GPUs, and how much they have free just now. */
  readonly onGpus: number;
  readonly freeOnGpus: number;
}

export interface LoadOptions {
  readonly path: string;
  readonly contextSize: number;
  /** The most tokens in one pass. */
  readonly batchSize: number;
  readonly threads: number;
  /** How many of a pass's tokens `truncate` should be able to take back. At least 1. */
  readonly rollbackLimit: number;
  /** How many layers go to the GPUs. Unless this or the next is given, as many go as fit. */
  readonly gpuLayers?: number;
  /** How many layers, from the first, keep their experts in main memory. */
  readonly cpuExpertLayers?: number;
}

/** A `checkpoint` holds only what `truncate` cannot bring back, so its size does not grow with the sequence. */
export type Scope = "whole" | "checkpoint";

/** A model, and one sequence of evaluated tokens. */
export interface Engine {
  /** A plain transformer can be truncated at any depth, and needs no checkpoints. */
  readonly truncatesAnywhere: boolean;
  /** The limit that was asked for, or 0 for a model that cannot take back any of a pass. */
  readonly rollbackLimit: number;

  vocabulary(): Promise<TokenTable>;
  /** Only trusted text yields control tokens. Ordinary text merges across the parts' edges. */
  tokenize(parts: readonly { readonly text: string; readonly trusted: boolean }[]): Promise<Int32Array>;

  /**
   * Appends `tokens` in one pass, and keeps logits after each of the last `outputs` (at most
   * `rollbackLimit` + 1). If it is interrupted (false) or fails, nothing is appended, but unless the model
   * `truncatesAnywhere` the state is spoiled until it is restored or cleared.
   */
  evaluate(tokens: Int32Array, outputs: number): Promise<boolean>;
  /** Cuts the running pass short, where the device can. */
  interrupt(): void;
  /** A copy of one output of the last pass. */
  logits(output: number): Float32Array;
  /** Picks from one output of the last pass, among the tokens whose byte in `allowed` is not 0. */
  sample(output: number, draw: Draw, allowed?: Uint8Array): number;

  /** Keeps the first `length` > 0 tokens. Returns false, and changes nothing, where that would not be exact. */
  truncate(length: number): boolean;
  /** Empties the sequence. */
  clear(): Promise<void>;
  stateSize(scope: Scope): number;
  saveState(scope: Scope, into: Uint8Array): Promise<void>;
  /**
   * Brings back a state of `length` tokens, without logits. A checkpoint needs those tokens to be the start
   * of the live sequence. If it fails, the sequence is empty.
   */
  restoreState(scope: Scope, from: Uint8Array, length: number): Promise<void>;

  /** Frees the model. */
  close(): Promise<void>;
}

export interface Draw {
  /** 0 takes the likeliest token. */
  readonly temperature: number;
  /** Leaves out tokens less likely than this share of the likeliest, before the temperature applies. */
  readonly minP: number;
  /** Uniform in [0, 1). The caller owns the randomness. */
  readonly random: number;
}

export interface TokenTable {
  /** The bytes of all tokens in turn: those of token `id` end at `ends[id]`. */
  readonly bytes: Uint8Array;
  readonly ends: Int32Array;
  /** Tokens that plain text never yields. */
  readonly control: Int32Array;
  readonly endOfTurn: Int32Array;
}
