import { calledAs } from "./host/called_as.ts";
import { restoreHeldVariables } from "./host/held_variables.ts";
import { dispatch } from "./cmd/dispatch.ts";

restoreHeldVariables();
const { name, args } = await calledAs(Deno.args);
Deno.exit(await dispatch(name, args));
