import { dispatch } from "./cmd/dispatch.ts";
import { calledAs } from "./host/called_as.ts";
import { restoreRuntimeVariables } from "./host/runtime_variables.ts";

restoreRuntimeVariables();
const { name, args } = calledAs(Deno.args);
Deno.exit(await dispatch(name, args));
