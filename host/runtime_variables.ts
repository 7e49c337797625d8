// The runtime reads many environment variables. None may change what the gate does, but child processes still get them
// all.

/** Variables through which the runtime would load code, accept commands, move a listener, or send data elsewhere. */
export const RUNTIME_VARIABLES = [
  // Code and commands
  ...["NODE_OPTIONS", "DENO_V8_FLAGS", "DENO_COMPAT", "DENO_CONDITIONS", "DENO_CONNECTED"],
  ...["DENO_UNSTABLE_CONTROL_SOCK", "DENO_UNSTABLE_CRON_SOCK", "DENO_PERMISSION_BROKER_PATH"],
  ...["DENO_INTERNAL_CHILD_ENTRYPOINT", "NODE_CHANNEL_FD", "NODE_UNIQUE_ID"],
  // Listeners and connections
  ...["DENO_SERVE_ADDRESS", "DENO_AUTO_SERVE", "DENO_SERVE_AUTOMATIC_COMPRESSION", "DENO_TRUST_PROXY_HEADERS"],
  ...["NODE_TLS_REJECT_UNAUTHORIZED", "NODE_USE_ENV_PROXY", "DENO_TLS_CA_STORE"],
  // Copies of keys, traffic and activity
  ...["SSLKEYLOGFILE", "OTEL_DENO", "DENO_AUDIT_PERMISSIONS", "DENO_COVERAGE_DIR", "NODE_V8_COVERAGE"],
  ...["DENO_LOG", "RUST_LOG", "NODE_DEBUG", "NODE_TRACE_EVENT_CATEGORIES"],
];

/** The prefix under which a launcher saves a variable that it hides from the runtime. */
export const SAVED_PREFIX = "HEDDLE_SAVED_";

const LOOPBACK = "localhost,localhost.,127.0.0.0/8,::1,::ffff:127.0.0.0/104,0.0.0.0";

/** The original value of each variable that this process has changed. */
const given = new Map<string, string | undefined>();

/**
 * Hides the variables that the runtime reads after it has started, keeps loopback requests from any proxy, and adds the
 * system's certificate authorities to the runtime's own.
 */
export function shieldRuntime(): void {
  const env = Deno.env.toObject();
  for (const name of RUNTIME_VARIABLES) {
    const saved = env[SAVED_PREFIX + name];
    if (saved !== undefined) {
      given.set(name, saved);
      Deno.env.delete(SAVED_PREFIX + name);
    } else if (name in env) change(name, undefined);
  }
  change("DENO_TLS_CA_STORE", "mozilla,system");
  if (!Object.keys(env).some((name) => /^(https?|all)_proxy$/i.test(name))) return;
  const exempt = env.NO_PROXY ?? env.no_proxy;
  if (exempt?.trim() !== "*") change("NO_PROXY", exempt ? `${exempt},${LOOPBACK}` : LOOPBACK);
}

/** Saves the 5 ms that reading the system's certificate authorities takes, in a process that will use no TLS. */
export function skipSystemCertificates(): void {
  change("DENO_TLS_CA_STORE", undefined);
}

/** Returns the environment that this process started with, to pass to child processes. */
export function givenEnv(): Record<string, string> {
  const env = Deno.env.toObject();
  for (const [name, value] of given) {
    if (value === undefined) delete env[name];
    else env[name] = value;
  }
  return env;
}

function change(name: string, value: string | undefined): void {
  if (!given.has(name)) given.set(name, Deno.env.get(name));
  if (value === undefined) Deno.env.delete(name);
  else Deno.env.set(name, value);
}
