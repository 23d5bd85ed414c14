export { pythonJson, spokenText } from "./dialect.ts";
