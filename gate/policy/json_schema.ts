import { toJsonSchema } from "@valibot/to-json-schema";
import { POLICY_SCHEMA } from "./policy_schema.ts";

/** The policy file's JSON Schema, for editors. It leaves out what JSON Schema cannot say, such as valid CEL. */
export function jsonSchema(): object {
  const schema = toJsonSchema(POLICY_SCHEMA, {
    typeMode: "output",
    ignoreActions: ["check", "finite"],
    overrideSchema: ({ valibotSchema }) => valibotSchema.type === "custom" ? { type: "object" } : undefined,
  });
  // The last two tell editors built on VS Code's JSON service that the file is JSONC.
  return { title: "Heddle policy", ...schema, allowComments: true, allowTrailingCommas: true };
}
