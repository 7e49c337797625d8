import { Failure } from "../../../host/failure.ts";

/** Where a PostgreSQL store is. */
export interface StoreAddress {
  /** Pass this only to the driver: it may contain the password. */
  readonly driverUrl: string;
  readonly hasPassword: boolean;
  readonly hasSeveralHosts: boolean;
  readonly schema: string;
  /** The store as messages name it, with no user and no password. */
  readonly name: string;
}

const DEFAULT_SCHEMA = "heddle";
const FORM = "postgres://USER:PASSWORD@HOST:PORT/DATABASE";
const SHAPE = /^postgres(?:ql)?:\/\/(?:([^/?]*)@)?([\w.,:%[\]-]*)\/([^/?#@]+)(?:\?([^#@]*))?$/;
const LOCAL_HOST = /^(\/.*|%2f.*|(localhost|127(\.\d+){3}|\[::1\])(:\d+)?)$/i;
const SSL_MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
const TLS_FILES = ["sslrootcert", "sslcert", "sslkey"];
const PARAMETERS = [
  ...["schema", "host", "port", "user", "password", "application_name"],
  ...["sslmode", ...TLS_FILES, "sslnegotiation", "channel_binding", "require_auth"],
];

/**
 * Parses a store's URL. Anyone who can impersonate the database can allow any call, so a server on another host needs a
 * verified TLS certificate unless the URL says otherwise.
 * @throws {Failure} `bad_request`, quoting no part of the URL, since a misplaced password could be in any.
 */
export function parseStoreUrl(url: string): StoreAddress {
  const [, userInfo, authority = "", database, query] = SHAPE.exec(url.trim()) ?? [];
  const parameters = new URLSearchParams(query?.replaceAll("+", "%2B"));
  const hosts = (parameters.get("host") ?? authority).split(",");
  if (
    database === undefined || hosts.includes("") || !/^[^:]*(:\d+(,[^:]*)?)*$/.test(authority.replace(/\[.*?\]/g, "h"))
  ) {
    throw refused(`must have the form ${FORM}, with any of / ? # @ % in a part percent-encoded`);
  }
  const names = [...parameters.keys()];
  if (new Set(names).size < names.length || !names.every((name) => PARAMETERS.includes(name))) {
    throw refused(`has a parameter that is repeated, or is not one of ${PARAMETERS.join(", ")}`);
  }
  const schema = parameters.get("schema") ?? DEFAULT_SCHEMA;
  if (!/^[a-z_][a-z0-9_]{0,62}$/.test(schema)) throw refused("must name a schema in 1 to 63 of a-z 0-9 _");
  parameters.delete("schema");
  const isLocal = hosts.every((host) => LOCAL_HOST.test(host)) && !TLS_FILES.some((name) => parameters.has(name));
  const mode = parameters.get("sslmode") ?? (isLocal ? "prefer" : "verify-full");
  if (!SSL_MODES.includes(mode)) throw refused(`must have an sslmode that is one of ${SSL_MODES.join(", ")}`);
  if (mode === "verify-ca" && !parameters.has("sslrootcert")) throw refused("needs sslrootcert for sslmode=verify-ca");
  parameters.set("sslmode", mode);
  return {
    driverUrl: `postgres://${userInfo === undefined ? "" : `${userInfo}@`}${authority}/${database}?${parameters}`,
    hasPassword: /:./.test(userInfo ?? "") || !!parameters.get("password"),
    hasSeveralHosts: hosts.length > 1,
    schema,
    name: `postgres://${hosts.join()}/${database}${schema === DEFAULT_SCHEMA ? "" : `?schema=${schema}`}`,
  };
}

function refused(why: string): Failure {
  return new Failure("bad_request", `the store's URL (HEDDLE_STORE) ${why}`);
}
