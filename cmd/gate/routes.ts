import type { Group } from "../verb.ts";
import type { Family } from "./credential_verbs.ts";

function credentialGroup(family: Family, brief: string): Group {
  const load = (name: "issueVerb" | "revokeVerb" | "listVerb") => async () => ({
    default: (await import("./credential_verbs.ts"))[name](family),
  });
  return { brief, verbs: { issue: load("issueVerb"), revoke: load("revokeVerb"), list: load("listVerb") } };
}

/** The verbs of `heddle gate` and `deadbolt`. */
export const GATE: Group = {
  brief: "Rule on each tool call of an agent just before it runs",
  half: "gate",
  leadingFlags: { "--lease-ttl-secs": "value" },
  verbs: {
    // Setting up
    init: () => import("./init.ts"),
    test: () => import("./test_policy.ts"),
    apply: () => import("./apply.ts"),
    schema: () => import("./schema.ts"),
    ensure: () => import("./ensure.ts"),
    policy: () => import("./policy.ts"),
    bind: () => import("./bind.ts"),
    unbind: () => import("./unbind.ts"),
    "register-child": () => import("./register_child.ts"),
    issue: () => import("./issue.ts"),
    supervise: () => import("./supervise.ts"),
    credential: credentialGroup("credential", "Issue, revoke and list the secrets that agents hold"),
    supervisor: credentialGroup("supervisor", "Issue, revoke and list the secrets that renew supervised leases"),
    // Gating
    serve: () => import("./serve.ts"),
    exec: () => import("./exec.ts"),
    "mcp-proxy": () => import("./mcp_proxy.ts"),
    wrap: () => import("./wrap.ts"),
    unwrap: () => import("./unwrap.ts"),
    login: () => import("./login.ts"),
    hook: {
      brief: "Gate a coding agent's built-in tools; install and uninstall that hook",
      own: () => import("./hook.ts"),
      verbs: { install: () => import("./hook_install.ts"), uninstall: () => import("./hook_uninstall.ts") },
    },
    // Approving
    review: () => import("./review.ts"),
    pending: () => import("./pending.ts"),
    approve: () => import("./approve.ts"),
    deny: () => import("./deny.ts"),
    pins: () => import("./pins.ts"),
    action: {
      brief: "Inspect, approve and revoke exact actions",
      verbs: {
        inspect: () => import("./action_inspect.ts"),
        approve: () => import("./action_approve.ts"),
        revoke: () => import("./action_revoke.ts"),
        require: () => import("./action_require.ts"),
      },
    },
    // Stopping
    pause: () => import("./pause.ts"),
    clip: () => import("./clip.ts"),
    resume: () => import("./resume.ts"),
    kill: () => import("./kill.ts"),
    halt: () => import("./halt.ts"),
    unhalt: () => import("./unhalt.ts"),
    // Looking
    status: () => import("./status.ts"),
    show: () => import("./show.ts"),
    check: () => import("./check.ts"),
    watch: () => import("./watch.ts"),
    calls: () => import("./calls.ts"),
    export: () => import("./export.ts"),
    incident: () => import("./incident.ts"),
    // Keeping
    outcome: () => import("./outcome.ts"),
    archive: () => import("./archive.ts"),
    forget: () => import("./forget.ts"),
    backup: () => import("./backup.ts"),
    restore: () => import("./restore.ts"),
    copy: () => import("./copy.ts"),
    drill: () => import("../drill.ts"),
  },
};
