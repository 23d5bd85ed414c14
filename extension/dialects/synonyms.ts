// Other agents' names for our parameters, which models bring along from their training.

const SYNONYMS: Partial<Record<string, readonly string[]>> = {
  path: ["file_path", "filepath", "file", "filename", "directory", "dir", "from", "source"],
  start_line: ["offset", "line_start", "start", "line"],
  max_lines: ["limit", "lines", "count"],
  query: ["pattern", "text", "q"],
  glob: ["pattern", "include", "name"],
  old: ["old_string", "old_str", "old_text", "search"],
  new: ["new_string", "new_str", "new_text", "replace"],
  content: ["contents", "text", "file_text"],
  command: ["cmd"],
  to: ["destination", "new_path", "new_name"],
};

/** The other names for one of a tool's parameters. A name that an earlier parameter takes is not among them. */
export function synonymsOf(name: string, names: readonly string[]): string[] {
  const taken = [...names, ...names.slice(0, names.indexOf(name)).flatMap((each) => SYNONYMS[each] ?? [])];
  return (SYNONYMS[name] ?? []).filter((synonym) => !taken.includes(synonym));
}

/** Names that may stand in a parameter's place, but whose values its tool has to convert. */
export const ALTERNATIVES: Partial<Record<string, readonly string[]>> = { max_lines: ["end_line"] };
