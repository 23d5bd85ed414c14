// Answers the language tools from VS Code's language extensions.
import { stat } from "node:fs/promises";
import * as vscode from "vscode";
import type {
  Declaration,
  FileRewrite,
  LanguageServices,
  Problem,
  SourceLocation,
} from "../../workspace/language.ts";
import { contains, resolveLinks } from "../../workspace/paths.ts";
import { ensureTab, hasLanguageSupport, hasTab, uriOf } from "../workspace/documents.ts";
import { until } from "../workspace/until.ts";
import { askProvider } from "./providers.ts";

const {
  Class,
  Interface,
  Module,
  Namespace,
  Package,
  Struct,
  Enum,
  Object: Impl,
  String: Heading,
} = vscode.SymbolKind;
const { Function: Routine, Method, Constructor } = vscode.SymbolKind;
/** An outline lists the members of these, except for fields and variables. It does not look inside functions. */
const CONTAINERS = [Class, Interface, Module, Namespace, Package, Struct, Impl, Heading];
const MEMBERS = [...CONTAINERS, Enum, Routine, Method, Constructor];
/** How long to wait for a file's first diagnostics. A language server sends nothing for a file that is clean. */
const CHECK_MS = 3000;

export const editorLanguage: LanguageServices = {
  async problems(path, signal) {
    if (path !== undefined && (await stat(path)).isFile()) await awaitDiagnostics(await open(path), signal);
    return vscode.languages
      .getDiagnostics()
      .filter(([uri]) => uri.scheme === "file")
      .flatMap(([uri, diagnostics]) => diagnostics.flatMap((diagnostic) => problemOf(uri, diagnostic)))
      .filter((problem) => path === undefined || contains(path, problem.path));
  },

  async outline(path, signal) {
    return declarationsOf(await symbolsOf(await open(path), signal), 0);
  },

  definitions: (location, signal) => findLocations("vscode.executeDefinitionProvider", location, signal),
  references: (location, signal) => findLocations("vscode.executeReferenceProvider", location, signal),

  async rename(location, name, signal) {
    const edit = await askAt<vscode.WorkspaceEdit>(
      "vscode.executeDocumentRenameProvider",
      location,
      signal,
      name,
    );
    return Promise.all((edit?.entries() ?? []).map(([uri, edits]) => rewriteOf(uri, edits)));
  },
};

function open(path: string): Thenable<vscode.TextDocument> {
  return vscode.workspace.openTextDocument(uriOf(path));
}

async function symbolsOf(
  document: vscode.TextDocument,
  signal: AbortSignal,
): Promise<vscode.DocumentSymbol[]> {
  return (
    (await askProvider<vscode.DocumentSymbol[]>("vscode.executeDocumentSymbolProvider", document, signal)) ??
    []
  );
}

async function askAt<Answer>(
  command: string,
  location: SourceLocation,
  signal: AbortSignal,
  ...args: unknown[]
) {
  const document = await open(location.path);
  const position = new vscode.Position(location.line, location.column);
  await awaitProject(document, position, signal);
  return askProvider<Answer>(command, document, signal, position, ...args);
}

/**
 * While TypeScript loads a project, it answers for references and renamings from the open files alone.
 * For a type's definition it waits, so that is asked first.
 */
async function awaitProject(
  document: vscode.TextDocument,
  position: vscode.Position,
  signal: AbortSignal,
): Promise<void> {
  await symbolsOf(document, signal);
  await askProvider("vscode.executeTypeDefinitionProvider", document, signal, position);
}

async function findLocations(
  command: string,
  location: SourceLocation,
  signal: AbortSignal,
): Promise<SourceLocation[]> {
  const found = await askAt<(vscode.Location | vscode.LocationLink)[]>(command, location, signal);
  return (found ?? [])
    .map((each) =>
      "uri" in each
        ? each
        : new vscode.Location(each.targetUri, each.targetSelectionRange ?? each.targetRange),
    )
    .filter(({ uri }) => uri.scheme === "file")
    .map(({ uri, range }) => locationOf(uri, range));
}

/** Most language servers check only the files that have a tab, so this opens one and waits. */
async function awaitDiagnostics(document: vscode.TextDocument, signal: AbortSignal): Promise<void> {
  const { uri } = document;
  if (hasTab(uri) || !hasLanguageSupport(document)) return;
  await ensureTab(uri);
  await awaitProject(document, new vscode.Position(0, 0), signal);
  await until(
    () => vscode.languages.getDiagnostics(uri).length > 0,
    vscode.languages.onDidChangeDiagnostics,
    CHECK_MS,
  );
}

function problemOf(uri: vscode.Uri, { range, severity, message }: vscode.Diagnostic): Problem[] {
  if (severity > vscode.DiagnosticSeverity.Warning) return [];
  const isError = severity === vscode.DiagnosticSeverity.Error;
  return [{ ...locationOf(uri, range), severity: isError ? "error" : "warning", message }];
}

function locationOf(uri: vscode.Uri, { start }: vscode.Range): SourceLocation {
  return { path: resolveLinks(uri.fsPath), line: start.line, column: start.character };
}

function declarationsOf(symbols: readonly vscode.DocumentSymbol[], depth: number): Declaration[] {
  return symbols
    .filter(({ kind }) => depth === 0 || MEMBERS.includes(kind))
    .flatMap(({ kind, selectionRange, children }) => [
      { line: selectionRange.start.line, depth },
      ...(CONTAINERS.includes(kind) ? declarationsOf(children, depth + 1) : []),
    ]);
}

async function rewriteOf(uri: vscode.Uri, edits: readonly vscode.TextEdit[]): Promise<FileRewrite> {
  const document = await vscode.workspace.openTextDocument(uri);
  const before = document.getText();
  let after = "";
  let done = 0;
  for (const { range, newText } of edits.toSorted((a, b) => a.range.start.compareTo(b.range.start))) {
    after += before.slice(done, document.offsetAt(range.start)) + newText;
    done = document.offsetAt(range.end);
  }
  return { path: resolveLinks(uri.fsPath), before, after: after + before.slice(done) };
}
