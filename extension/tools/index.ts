import type { EditMode } from "../edits/modes.ts";
import { bashStatusTool, bashStopTool, bashTool } from "./bash.ts";
import { deleteTool } from "./delete.ts";
import { diagnosticsTool } from "./diagnostics.ts";
import { editTool } from "./edit.ts";
import { findTool } from "./find.ts";
import { listTool } from "./list.ts";
import { moreTool } from "./more.ts";
import { moveTool } from "./move.ts";
import { outlineTool } from "./outline.ts";
import { readTool } from "./read.ts";
import { renameTool } from "./rename.ts";
import { searchTool } from "./search.ts";
import { definitionTool, referencesTool } from "./symbols.ts";
import type { Tool } from "./tool.ts";
import { googleSearchTool, visitPageTool } from "./web.ts";
import { writeTool } from "./write.ts";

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
