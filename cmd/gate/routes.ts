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
    ensure: () => import("./ensure.ts"),
    policy: () => import("./policy.ts"),
    "register-child": () => import("./register_child.ts"),
    issue: () => import("./issue.ts"),
    supervise: () => import("./supervise.ts"),
    credential: credentialGroup("credential", "Issue, revoke and list the secrets that agents hold"),
    supervisor: credentialGroup("supervisor", "Issue, revoke and list the secrets that renew supervised leases"),
    // Gating
    serve: () => import("./serve.ts"),
    exec: () => import("./exec.ts"),
    // Approving
    approve: () => import("./approve.ts"),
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
    export: () => import("./export.ts"),
    incident: () => import("./incident.ts"),
    // Keeping
    backup: () => import("./backup.ts"),
    restore: () => import("./restore.ts"),
  },
};
