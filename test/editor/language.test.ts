import { describeInHost } from "../tools/extension-host.ts";

describeInHost("test/editor/language.host.ts");
