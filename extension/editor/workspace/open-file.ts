import { basename } from "node:path";
import * as vscode from "vscode";
import type { Codec } from "../../workspace/codec.ts";
import { decodeFile } from "../../workspace/codec.ts";
import type { DiskFile } from "../../workspace/disk.ts";
import { loadFile, refuseIfTooLarge } from "../../workspace/disk.ts";
import type { TextFile } from "../../workspace/workspace.ts";
import { documentAt, uriOf } from "./documents.ts";

/** A file at one moment, as the user has it. */
export interface OpenFile {
  readonly path: string;
  /** The buffer's if that is unsaved, else the disk's own, which the buffer may lag behind or have normalized. */
  readonly text: string | undefined;
  readonly flaw?: string;
  readonly codec: Codec;
  readonly disk: DiskFile | undefined;
  readonly buffer?: {
    readonly document: vscode.TextDocument;
    readonly version: number;
    readonly isUnsaved: boolean;
  };
}

const ADVICE = "The user can set files.encoding, or reopen the file with another encoding.";

/** Decoding sends the whole file to the editor and back, and a file under review is inspected at every key. */
const lastDecoded = new WeakMap<vscode.TextDocument, { bytes: Buffer; encoding: string; file: TextFile }>();

export async function inspect(path: string): Promise<OpenFile> {
  const disk = await loadFile(path);
  const codec = codecFor(path, documentAt(path)?.encoding);
  const saved = disk && (await decodeOnce(path, disk.bytes, codec));

  // Looked at last, since keys may have been pressed while the disk was read.
  const document = documentAt(path);
  const buffer = document && { document, version: document.version, isUnsaved: document.isDirty };
  const text = document?.isDirty ? document.getText() : saved?.text;
  refuseIfTooLarge(path, text?.length ?? 0);
  return { path, text, flaw: saved?.flaw, codec, disk, buffer };
}

/** Also loads the file into the editor, which tells its exact encoding and gives a change its undo step. */
export async function inspectToChange(path: string): Promise<OpenFile> {
  const file = await inspect(path);
  return file.disk && !file.buffer ? load(path) : file;
}

/** Loading wakes language servers, so it is done for a read only where the text is in doubt. */
export async function inspectToRead(path: string): Promise<OpenFile> {
  const file = await inspect(path);
  return file.flaw && !file.buffer ? load(path) : file;
}

export function isAsInspected({ buffer }: OpenFile): boolean {
  if (!buffer) return true;
  const { isClosed, version, isDirty } = buffer.document;
  return !isClosed && version === buffer.version && isDirty === buffer.isUnsaved;
}

async function decodeOnce(path: string, bytes: Buffer, codec: Codec): Promise<TextFile> {
  const document = documentAt(path);
  const last = document && lastDecoded.get(document);
  if (last?.encoding === codec.encoding && last.bytes.equals(bytes)) return last.file;
  const file = await decodeFile(path, bytes, codec);
  if (document) lastDecoded.set(document, { bytes, encoding: codec.encoding, file });
  return file;
}

async function load(path: string): Promise<OpenFile> {
  await vscode.workspace.openTextDocument(uriOf(path));
  return inspect(path);
}

/** Without an encoding, the editor goes by its settings for that file and by a byte order mark. */
export function codecFor(path: string, encoding?: string): Codec {
  const uri = uriOf(path);
  const name = encoding ?? vscode.workspace.getConfiguration("files", uri).get("encoding", "utf8");
  return {
    encoding: name,
    advice: ADVICE,
    async decode(bytes) {
      try {
        return await (encoding
          ? vscode.workspace.decode(bytes, { encoding })
          : vscode.workspace.decode(bytes, { uri }));
      } catch (cause) {
        throw new Error(`${basename(path)} is a binary file.`, { cause });
      }
    },
    encode: async (text) => vscode.workspace.encode(text, { encoding: name }),
  };
}

/** The web's name for one of the editor's encodings other than Unicode, if it has one. */
export function whatwgName(encoding: string): string | undefined {
  if (encoding.startsWith("utf")) return undefined;
  const label = encoding.replace(/^(windows|euc|koi8|iso8859|shift|big5)(?=.)/, "$1-");
  try {
    return new TextDecoder(label).encoding;
  } catch {
    return undefined;
  }
}
