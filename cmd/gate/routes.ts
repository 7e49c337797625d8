import type { Group } from "../command.ts";
import type { Family } from "./credential_commands.ts";

function credentialGroup(family: Family, brief: string): Group {
  const load = (name: "issueCommand" | "revokeCommand" | "listCommand") => async () => ({
    default: (await import("./credential_commands.ts"))[name](family),
  });
  return { brief, commands: { issue: load("issueCommand"), revoke: load("revokeCommand"), list: load("listCommand") } };
}

/** The commands of `heddle gate` and `deadbolt`. */
export const GATE: Group = {
  brief: "Allow or deny each tool call of an agent, just before it runs",
  half: "gate",
  leadingFlags: { "--lease-ttl-secs": "value" },
  headings: {
    status: "EVERYDAY",
    halt: "STOP AN AGENT",
    init: "WRITE POLICY",
    hook: "CONNECT AGENTS",
    ensure: "LEASES, CREDENTIALS AND EXACT ACTIONS",
    calls: "INVESTIGATE",
    backup: "MAINTENANCE",
  },
  commands: {
    status: () => import("./status.ts"),
    review: () => import("./review.ts"),
    pending: () => import("./pending.ts"),
    approve: () => import("./approve.ts"),
    deny: () => import("./deny.ts"),
    watch: () => import("./watch.ts"),
    halt: () => import("./halt.ts"),
    unhalt: () => import("./unhalt.ts"),
    pause: () => import("./pause.ts"),
    clip: () => import("./clip.ts"),
    resume: () => import("./resume.ts"),
    kill: () => import("./kill.ts"),
    init: () => import("./init.ts"),
    test: () => import("./test_policy.ts"),
    apply: () => import("./apply.ts"),
    show: () => import("./show.ts"),
    check: () => import("./check.ts"),
    schema: () => import("./schema.ts"),
    policy: () => import("./policy.ts"),
    bind: () => import("./bind.ts"),
    unbind: () => import("./unbind.ts"),
    hook: {
      brief: "Gate a coding agent's built-in tools; install and uninstall that hook",
      own: () => import("./hook.ts"),
      commands: { install: () => import("./hook_install.ts"), uninstall: () => import("./hook_uninstall.ts") },
    },
    wrap: () => import("./wrap.ts"),
    unwrap: () => import("./unwrap.ts"),
    "mcp-proxy": () => import("./mcp_proxy.ts"),
    login: () => import("./login.ts"),
    pins: () => import("./pins.ts"),
    serve: () => import("./serve.ts"),
    exec: () => import("./exec.ts"),
    ensure: () => import("./ensure.ts"),
    "register-child": () => import("./register_child.ts"),
    issue: () => import("./issue.ts"),
    supervise: () => import("./supervise.ts"),
    credential: credentialGroup("credential", "Issue, revoke and list the secrets that agents hold"),
    supervisor: credentialGroup("supervisor", "Issue, revoke and list the secrets that renew supervised leases"),
    action: {
      brief: "Inspect, approve and revoke exact actions",
      commands: {
        inspect: () => import("./action_inspect.ts"),
        approve: () => import("./action_approve.ts"),
        revoke: () => import("./action_revoke.ts"),
        require: () => import("./action_require.ts"),
      },
    },
    calls: () => import("./calls.ts"),
    outcome: () => import("./outcome.ts"),
    incident: () => import("./incident.ts"),
    export: () => import("./export.ts"),
    backup: () => import("./backup.ts"),
    restore: () => import("./restore.ts"),
    archive: () => import("./archive.ts"),
    forget: () => import("./forget.ts"),
    copy: () => import("./copy.ts"),
    drill: () => import("../drill.ts"),
  },
};
