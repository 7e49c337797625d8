import { dispatch } from "./cmd/dispatch.ts";
import { calledAs } from "./host/called_as.ts";
import { refuseDebugger } from "./host/refuse_debugger.ts";
import { shieldRuntime } from "./host/runtime_variables.ts";

shieldRuntime();
refuseDebugger();
const { name, args } = calledAs(Deno.args);
Deno.exit(await dispatch(name, args));
