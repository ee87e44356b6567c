import js from "@eslint/js";
import globals from "globals";

const markup = "Users' text must stay text: build elements with el().";

export default [
  { ignores: ["internal/server/console/web/vendor/", "dist/"] },
  js.configs.recommended,
  {
    rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" },
  },
  {
    files: ["internal/server/console/web/**"],
    languageOptions: { globals: { ...globals.browser, L: "readonly" } },
    rules: {
      "no-console": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "bindPopup"].map((property) => ({ property, message: markup })),
      ],
    },
  },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
];
