import { jsonSchema } from "../../gate/policy/json_schema.ts";
import { print } from "../../host/output.ts";
import { defineCommand } from "../command.ts";
import { jsonFlag } from "../flags.ts";

export default defineCommand({
  brief: "Print the JSON Schema of the policy file, for editors",
  examples: ["schema > heddle-policy.schema.json"],
  flags: { json: jsonFlag },
  run: ({ json }) => print(JSON.stringify(jsonSchema(), null, json ? 0 : 2)),
});
