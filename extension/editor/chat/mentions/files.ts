import { basename, dirname, join } from "node:path";
import * as vscode from "vscode";
import { rootsOf } from "../../../workspace/paths.ts";
import { ripgrep } from "../../../workspace/ripgrep.ts";
import { attachmentOf } from "../../inline/attachment.ts";
import { workspaceFolders } from "../../settings.ts";
import type { Mention } from "./mention.ts";
import { textAttachment } from "./mention.ts";

export interface Place {
  /** As the model names it. A folder's ends in a slash. */
  readonly name: string;
  readonly path: string;
}

const MOST_FILES = 500_000;

/** The files and folders of the workspace, without those that git ignores. */
export async function listPlaces(program: string): Promise<Place[]> {
  const roots = rootsOf(workspaceFolders());
  const lists = roots.map(async ({ name, path: cwd }) => {
    const run = {
      args: ["--files", "--null", "--hidden", "--glob=!.git"],
      cwd,
      separator: "\0",
      limit: MOST_FILES,
    };
    const paths = new Set(await ripgrep(program, run, new AbortController().signal));
    // A set's iterator also visits what is added meanwhile, so this climbs to the root.
    for (const path of paths) if (dirname(path) !== ".") paths.add(`${dirname(path)}/`);
    return [...paths].map((path) => ({
      name: join(roots.length > 1 ? name : "", path),
      path: join(cwd, path),
    }));
  });
  return (await Promise.all(lists)).flat();
}

export function openPlaces(): Place[] {
  const inputs = vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs.map(({ input }) => input));
  const uris = inputs.flatMap((input) => (input instanceof vscode.TabInputText ? [input.uri] : []));
  const paths = new Set(
    uris.filter((uri) => vscode.workspace.getWorkspaceFolder(uri)).map(({ fsPath }) => fsPath),
  );
  return [...paths].map((path) => ({ name: vscode.workspace.asRelativePath(path), path }));
}

export function mentionPlace({ name, path }: Place, all: readonly Place[]): Mention {
  const mention = { name, label: basename(name), detail: dirname(name).replace(/^\.$/, "") };
  if (!name.endsWith("/")) {
    return {
      ...mention,
      icon: "file",
      attachment: async (mode) =>
        attachmentOf(await vscode.workspace.openTextDocument(path), undefined, mode),
    };
  }
  const contents = () =>
    all.map((place) => place.name).filter((file) => file.startsWith(name) && !file.endsWith("/"));
  return {
    ...mention,
    icon: "folder",
    attachment: () => textAttachment(name, `Files in ${name}:`, contents().sort().join("\n")),
  };
}
