import { jsonSchema } from "../../gate/policy/json_schema.ts";
import { print } from "../../host/output.ts";
import { jsonFlag } from "../flags.ts";
import { verb } from "../verb.ts";

export default verb({
  brief: "Print the JSON Schema of the policy file, for editors",
  examples: ["schema > heddle-policy.schema.json"],
  flags: { json: jsonFlag },
  run: ({ json }) => print(JSON.stringify(jsonSchema(), null, json ? 0 : 2)),
});
