import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  js.configs.recommended,
  { files: ["ui/*.mjs", "tests/**/*.mjs"], languageOptions: { globals: globals.node } },
  ...typescript.configs.strict.map((each) => ({ ...each, files: ["ui/**/*.{ts,tsx}", "vscode/*.ts"] })),
  {
    files: ["ui/**/*.{ts,tsx}", "vscode/*.ts"],
    rules: {
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "no-restricted-syntax": ["error", {
        selector: ":matches(Identifier, JSXIdentifier)[name=/InnerHTML|(inn|out)erHTML|insertAdjacentHTML/]",
        message: "Text from the target must stay text.",
      }],
    },
  },
];
