import js from "@eslint/js";

const DSL = ["alias", "choice", "field", "grammar", "optional", "prec", "repeat", "seq", "token"];

export default [
  js.configs.recommended,
  { languageOptions: { globals: Object.fromEntries(DSL.map((name) => [name, "readonly"])) } },
];
