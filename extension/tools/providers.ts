import type { EditMode } from "../edits/modes.ts";
import { bashStatusTool, bashStopTool, bashTool } from "./built-in/bash.ts";
import { deleteTool } from "./built-in/delete.ts";
import { diagnosticsTool } from "./language/diagnostics.ts";
import { editTool } from "./built-in/edit.ts";
import { findTool } from "./built-in/find.ts";
import { listTool } from "./built-in/list.ts";
import { moreTool } from "./built-in/more.ts";
import { moveTool } from "./built-in/move.ts";
import { outlineTool } from "./built-in/outline.ts";
import { readTool } from "./built-in/read.ts";
import { renameTool } from "./language/rename.ts";
import { searchTool } from "./built-in/search.ts";
import { definitionTool, referencesTool } from "./language/symbols.ts";
import type { Tool } from "./tool.ts";
import { googleSearchTool, visitPageTool } from "./built-in/web.ts";
import { writeTool } from "./built-in/write.ts";

/** One of two fixed lists, since it is part of the cached prefix: only the editor has language services. */
export function builtInTools(mode: EditMode, inEditor = false): Tool[] {
  return [
    readTool(mode),
    moreTool(mode),
    searchTool(mode),
    findTool,
    listTool,
    outlineTool(mode),
    editTool(mode),
    writeTool(mode),
    moveTool,
    deleteTool,
    bashTool,
    bashStatusTool,
    bashStopTool,
    googleSearchTool,
    visitPageTool,
    ...(inEditor ? [diagnosticsTool, definitionTool(mode), referencesTool(mode), renameTool(mode)] : []),
  ];
}
