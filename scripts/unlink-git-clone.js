// Makes `npm install --global git+URL` work. To prepare a git package, npm runs `npm install` in a temporary
// clone. That run inherits `--global`, and so replaces the folder that the package is about to be unpacked
// into with a link to the clone, which npm then deletes. This puts the folder back.
import { existsSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { basename, join } from "node:path";

const { npm_config_global_prefix: prefix = "", npm_package_name: name = "" } = process.env;
const destination = join(prefix, "lib", "node_modules", name);
const clone = process.cwd();

if (
  basename(clone).startsWith("git-clone") &&
  existsSync(destination) &&
  realpathSync(destination) === clone
) {
  unlinkSync(destination);
  mkdirSync(destination);
}
