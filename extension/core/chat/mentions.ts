import { basename, dirname, join } from "node:path";
import fuzzysort from "fuzzysort";
import type { Span } from "../../edits/lines.ts";
import type { EditMode } from "../../edits/modes.ts";
import { diffOf } from "../../workspace/git-diff.ts";
import type { LanguageServices } from "../../workspace/language.ts";
import { labelIn, resolveLinks, rootsOf } from "../../workspace/paths.ts";
import { ripgrep } from "../../workspace/ripgrep.ts";
import { type Attachment, fileAttachment, textAttachment } from "../attachments.ts";
import type { Host } from "../host.ts";
import type { Suggestion } from "../state.ts";
import type { EditorContext } from "./ui.ts";

/** Something that `@` can attach to a prompt. */
interface Mention extends Pick<Suggestion, "label" | "detail" | "icon"> {
  /** What follows the `@` in the prompt. */
  readonly name: string;
  attachment(mode: EditMode): Promise<Attachment> | Attachment;
}

interface FileEntry {
  /** As the model names it. A folder's name ends in a slash. */
  readonly name: string;
  readonly path: string;
}

const MOST_LISTED_FILES = 500_000;
const MOST_SUGGESTED_FILES = 12;
const MOST_SUGGESTED_SYMBOLS = 6;
const SHORTEST_SYMBOL_QUERY = 2;

/** Completes what follows an `@`: files, folders, symbols, the editor's problems and the git diff. */
export class Mentions {
  readonly #host: Host;
  readonly #editor: EditorContext | undefined;
  /** What has been suggested since the `@` was typed, by id. */
  readonly #suggested = new Map<string, Mention>();
  #files: Promise<FileEntry[]> | undefined;

  constructor(host: Host, editor: EditorContext | undefined) {
    this.#host = host;
    this.#editor = editor;
  }

  /** Yields the files at once, and a longer list if a language server then finds symbols. */
  async *suggest(query: string): AsyncGenerator<Suggestion[]> {
    if (!query) this.#reset();
    const symbolSearch = query.length < SHORTEST_SYMBOL_QUERY ? [] : this.#findSymbols(query);
    const found = this.#register(await this.#find(query));
    yield found;
    const symbols = this.#register(await symbolSearch);
    if (symbols.length > 0) yield [...found, ...symbols];
  }

  /** Ends the completion with the suggestion that the user picked. */
  take(id: string): Mention | undefined {
    const mention = this.#suggested.get(id);
    this.#reset();
    return mention;
  }

  #register(mentions: readonly Mention[]): Suggestion[] {
    return mentions.map((mention) => {
      const { name, label, detail, icon } = mention;
      const id = crypto.randomUUID();
      this.#suggested.set(id, mention);
      return { label, detail, icon, text: `@${name}`, mention: id };
    });
  }

  #reset(): void {
    this.#suggested.clear();
    this.#files = undefined;
  }

  async #find(query: string): Promise<Mention[]> {
    const host = this.#host;
    // The listing starts with the bare `@`, so that it is ready by the next key.
    const listing = (this.#files ??= listFiles(host));
    const { language } = host.frontEnd;
    const special = [...(language ? [problemsMention(host, language)] : []), diffMention(host)].filter(
      ({ name }) => name.startsWith(query),
    );
    if (!query) {
      const open = (this.#editor?.openPaths() ?? []).map((path) => ({
        name: labelIn(host.folders, path),
        path,
      }));
      return [...open.map((file) => fileMention(host, file)), ...special];
    }
    const files = await listing;
    const matches = fuzzysort.go(query, files, { key: "name", limit: MOST_SUGGESTED_FILES, threshold: 0 });
    return [
      ...special,
      ...matches.map(({ obj }) =>
        obj.name.endsWith("/") ? folderMention(obj.name, files) : fileMention(host, obj),
      ),
    ];
  }

  async #findSymbols(query: string): Promise<Mention[]> {
    const symbols = (await this.#editor?.findSymbols(query)) ?? [];
    return symbols.slice(0, MOST_SUGGESTED_SYMBOLS).map(({ name, path, lines }) => ({
      ...fileMention(this.#host, { name: name.replace(/\(\)$/, ""), path }, lines),
      label: name,
      detail: labelIn(this.#host.folders, path),
      icon: "symbol-method",
    }));
  }
}

/** The files and folders of the workspace, without those that git ignores. */
async function listFiles({ folders, installation }: Host): Promise<FileEntry[]> {
  const lists = rootsOf(folders).map(async ({ name, path: cwd }) => {
    const args = ["--files", "--null", "--hidden", "--glob=!.git"];
    const run = { args, cwd, separator: "\0", limit: MOST_LISTED_FILES };
    const paths = new Set(await ripgrep(installation.ripgrep, run, new AbortController().signal));
    // A set's iterator also visits what is added meanwhile, so this adds every folder up to the root.
    for (const path of paths) if (dirname(path) !== ".") paths.add(`${dirname(path)}/`);
    return [...paths].map((path) => ({
      name: join(folders.length > 1 ? name : "", path),
      path: join(cwd, path),
    }));
  });
  return (await Promise.all(lists)).flat();
}

function fileMention(host: Host, file: FileEntry, lines?: Span): Mention {
  return {
    ...describePath(file.name),
    icon: "file",
    async attachment(mode) {
      const path = resolveLinks(file.path);
      const text = (await host.review.workspace.read(path))?.text;
      if (text === undefined) throw new Error(`${basename(path)} does not exist.`);
      return fileAttachment(host, { path, name: file.path, text, lines }, mode);
    },
  };
}

function folderMention(folder: string, files: readonly FileEntry[]): Mention {
  const contents = () =>
    files.map(({ name }) => name).filter((name) => name.startsWith(folder) && !name.endsWith("/"));
  return {
    ...describePath(folder),
    icon: "folder",
    attachment: () => textAttachment(folder, `Files in ${folder}:`, contents().sort().join("\n")),
  };
}

function describePath(name: string): Pick<Mention, "name" | "label" | "detail"> {
  return { name, label: basename(name), detail: dirname(name).replace(/^\.$/, "") };
}

function problemsMention(host: Host, language: LanguageServices): Mention {
  const attachment = async () => {
    const problems = await language.problems(undefined, new AbortController().signal);
    const visible = new Set(
      [...new Set(problems.map(({ path }) => path))].filter((path) => !host.isSensitive(path)),
    );
    const rows = problems
      .filter(({ path }) => visible.has(path))
      .map(({ path, line, message }) => `${labelIn(host.folders, path)}:${line + 1}: ${message}`);
    return textAttachment("Problems", "The editor's errors and warnings:", rows.join("\n"));
  };
  return { name: "problems", label: "problems", detail: "Errors and warnings", icon: "warning", attachment };
}

function diffMention(host: Host): Mention {
  const attachment = async () => {
    const results = await Promise.allSettled(
      host.folders.map((folder) => diffOf(folder, (path) => host.isSensitive(path))),
    );
    const diffs = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
    if (diffs.length === 0)
      throw new Error("There is no git diff: it takes a repository with a commit, and changes under 64 MB.");
    return textAttachment("Git diff", "git diff HEAD:", diffs.join(""));
  };
  return {
    name: "diff",
    label: "diff",
    detail: "Changes since the last commit",
    icon: "git-compare",
    attachment,
  };
}
