import { FileLink } from "./file-link.tsx";

export interface Hit {
  readonly path: string;
  readonly line: number;
  readonly text: string;
}

/** The numbered lines of a tool's result, each with the file whose name stands above it. */
export function hitsIn(result: string): Hit[] {
  let path = "";
  return result.split("\n").flatMap((row) => {
    const [, line, text = ""] = /^(\d+)(?::[a-z]{2})? (.*)/.exec(row) ?? [];
    if (line) return [{ path, line: Number(line), text }];
    path = row.replace(/ crc \w+$/, "");
    return [];
  });
}

export function Hits({ hits }: { hits: readonly Hit[] }) {
  return (
    <ul class="hits">
      {hits.map(({ path, line, text }, index) => (
        <li key={index} class="clipped">
          {path !== hits[index - 1]?.path && <div class="clipped hunk">{path}</div>}
          <FileLink path={path} line={line}>
            {line}
          </FileLink>{" "}
          {text.trim()}
        </li>
      ))}
    </ul>
  );
}
