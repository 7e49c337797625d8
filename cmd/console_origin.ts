import { consoleOrigin, parseOrigin } from "../gate/reviews/console_address.ts";
import { Failure } from "../host/failure.ts";
import { optional, type Parameter, text } from "./flags.ts";

/** The `--origin` flag. */
export const originFlag: Parameter<string | undefined> = optional(
  text("URL", "Where browsers reach the console, if that is through your TLS proxy. HEDDLE_CONSOLE sets it too"),
);

/**
 * Returns the origin for a link: the one that is given, or else the console's own.
 * @throws {Failure} `not_found` when no console has been started; `bad_request` for an origin that cannot work.
 */
export function requireOrigin(given: string | undefined): string {
  const origin = given ?? consoleOrigin();
  if (origin !== undefined) return parseOrigin(origin);
  throw new Failure("not_found", "no console has been started here; run `heddle console` first, as this same user");
}
