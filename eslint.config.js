import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

const SOURCE = ["extension", "native", "scripts", "webview", "test/tools"];

export default defineConfig(
  globalIgnores([".cache", "dist*", "native/build"]),
  js.configs.recommended,
  typescript.configs.recommended,
  { languageOptions: { globals: globals.node }, rules: { eqeqeq: "error", "no-duplicate-imports": "error" } },
  {
    files: SOURCE.map((folder) => `${folder}/**/*.{ts,tsx}`),
    extends: [typescript.configs.strictTypeChecked, typescript.configs.stylisticTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/no-unnecessary-condition": ["error", { allowConstantLoopConditions: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "@typescript-eslint/switch-exhaustiveness-check": [
        "error",
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  {
    rules: {
      "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
    },
  },
);
