import { spawn } from "node:child_process";
import { basename, dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import * as vscode from "vscode";
import { attachmentOf } from "../../inline/attachment.ts";
import type { Mention } from "./mention.ts";
import { textAttachment } from "./mention.ts";

export interface Place {
  /** As the model names it. A folder's ends in a slash. */
  readonly name: string;
  readonly path: string;
}

/** The files and folders of the workspace, without those that git ignores. */
export async function listPlaces(ripgrep: string): Promise<Place[]> {
  const roots = vscode.workspace.workspaceFolders ?? [];
  const lists = roots.map(async ({ uri: { fsPath: root } }) => {
    const flags = ["--files", "--null", "--no-config", "--hidden", "--glob=!.git"];
    const listing = await text(
      spawn(ripgrep, [...flags, root], { stdio: ["ignore", "pipe", "ignore"] }).stdout,
    );
    const paths = new Set(listing.split("\0").filter(Boolean));
    // A set's iterator also visits what is added meanwhile, so this climbs to the root.
    for (const path of paths) if (dirname(path).length > root.length) paths.add(`${dirname(path)}/`);
    const prefix = roots.length > 1 ? basename(root) : "";
    return [...paths].map((path) => ({ name: join(prefix, path.slice(root.length + 1)), path }));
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
