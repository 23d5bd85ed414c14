import { describeInHost } from "../tools/extension-host.ts";

describeInHost("test/editor/editing.host.ts", { roots: ["first", "second"] });
