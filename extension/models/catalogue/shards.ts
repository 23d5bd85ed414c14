import { basename } from "node:path";

const MODEL_FILE = /^(.*?)(?:-(\d{5})-of-(\d{5}))?\.gguf$/i;

/** A file's name without `.gguf` or the number of a shard. */
export function modelName(path: string): string {
  return MODEL_FILE.exec(basename(path))?.[1] ?? basename(path);
}

/** All the files of the model that `path` is part of. The first is the one to load. */
export function shardsOf(path: string): string[] {
  const [, stem, , count] = MODEL_FILE.exec(path) ?? [];
  if (!count) return [path];
  const number = (index: number) => String(index + 1).padStart(5, "0");
  return Array.from(
    { length: Number(count) },
    (_, index) => `${stem ?? ""}-${number(index)}-of-${count}.gguf`,
  );
}

export function firstShard(path: string): string {
  return shardsOf(path)[0] ?? path;
}
