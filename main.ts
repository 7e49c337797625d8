import { calledAs } from "./host/called_as.ts";
import { dispatch } from "./cmd/dispatch.ts";

const { name, args } = await calledAs(Deno.args);
Deno.exit(await dispatch(name, args));
