import type { EditMode } from "../edits/modes.ts";
import { deleteTool } from "./delete.ts";
import { editTool } from "./edit.ts";
import { listTool } from "./list.ts";
import { moreTool } from "./more.ts";
import { moveTool } from "./move.ts";
import { readTool } from "./read.ts";
import { searchTool } from "./search.ts";
import type { Tool } from "./tool.ts";
import { writeTool } from "./write.ts";

export function builtInTools(mode: EditMode): Tool[] {
  return [
    readTool(mode),
    moreTool(mode),
    searchTool(mode),
    listTool,
    editTool(mode),
    writeTool(mode),
    moveTool,
    deleteTool,
  ];
}
