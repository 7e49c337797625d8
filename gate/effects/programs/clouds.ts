import { entries, LOCAL_URL, type ProgramEntry } from "./entries.ts";

const TERRAFORM = "terraform|tofu|terragrunt";
const TEARS_DOWN = "destroys infrastructure";
const CHANGES = "changes live infrastructure";
const DELETES = "deletes cloud resources";
const OBJECTS = "deletes stored objects";
const DEPLOYS = "deploys";
const SHOWS = "shows a secret";
const AWS = { unless: `${LOCAL_URL}|help|--generate-cli-skeleton` };
/** Groups of commands that change only the client on this machine. */
const CLIENT = {
  unless:
    "config|components|auth|extension|account|bicep|alias|emulators|context|plugin|plugins|help|read|list|describe",
};
const OTHER_CLOUDS = "doctl|hcloud|linode-cli|vultr-cli|scw|oci|ibmcloud|openstack|civo";
const PLATFORMS = "fly|flyctl|vercel|vc|railway|wrangler|supabase|neonctl|neon|pscale|turso|render|amplify|atlas";

/** Infrastructure as code, the clouds, and deployment tools. */
export const CLOUDS: readonly ProgramEntry[] = [
  ...entries("destroy", [
    [`${TERRAFORM} destroy`, TEARS_DOWN, { safer: "terraform plan -destroy" }],
    [`${TERRAFORM} apply`, TEARS_DOWN, { with: "-destroy|--destroy", safer: "terraform plan -destroy" }],
    [`${TERRAFORM} apply`, CHANGES, { safer: "terraform plan" }],
    ["terragrunt run|run-all|stack ** destroy|apply", CHANGES, { safer: "terragrunt plan" }],
    [`${TERRAFORM} state rm|mv|push|replace-provider`, "rewrites the record of live infrastructure"],
    [`${TERRAFORM} taint|force-unlock|import`, "rewrites the record of live infrastructure"],
    [`${TERRAFORM} workspace delete`, "deletes a workspace and its state"],
    [`${TERRAFORM} init`, "rewrites the record of live infrastructure", { with: "-force-copy" }],
    ["pulumi destroy|down|dn", TEARS_DOWN, { unless: "--preview-only", safer: "pulumi destroy --preview-only" }],
    ["pulumi up|update", CHANGES, { safer: "pulumi preview" }],
    ["pulumi stack|state rm|delete|import", "rewrites the record of live infrastructure"],
    ["cdk|aws-cdk|cdktf|sam|serverless|sls|sst|copilot|azd|kamal destroy|delete|remove|down", TEARS_DOWN],
    ["eb terminate", TEARS_DOWN],
    ["ansible-playbook", CHANGES, {
      unless: "--check|-C|--syntax-check|--list-*|--version|-c=local|--connection=local",
    }],
    ["ansible", CHANGES, { with: "-a|--args", unless: "--check|-C|localhost|-m=setup|-m=debug|-a=uptime" }],

    ["aws s3 rm|rb|mv", OBJECTS, { ...AWS, safer: "aws s3 rm --dryrun" }],
    ["aws s3 sync", OBJECTS, { ...AWS, with: "--delete", safer: "aws s3 sync --dryrun" }],
    [
      "aws * delete*|*-delete-*|terminate-*|deregister-*|purge-*|remove-*|schedule-*-deletion|close-*",
      DELETES,
      AWS,
    ],
    [
      "aws * create-*|update-*|modify-*|put-*|stop-*|reboot-*|disable-*|detach-*|attach-*|revoke-*|authorize-*|" +
      "change-*|reset-*|restore-*|release-*|disassociate-*|run-instances|set-*|failover-*|rotate-*|" +
      "execute-change-set|send-command|cancel-update-*|rollback-*|admin-disable-*",
      CHANGES,
      { unless: `${AWS.unless}|update-kubeconfig|stop-query` },
    ],
    ["gsutil|s3cmd|mc rm|rb|del", OBJECTS],
    ["gsutil rsync", OBJECTS, { with: "-d", unless: "-n" }],
    ["gsutil iam|acl|lifecycle ch|set", CHANGES],
    ["rclone delete|deletefile|purge|sync|rmdirs|cleanup", OBJECTS, { unless: "-n" }],
    ["azcopy remove|rm", OBJECTS],
    ["bq rm|truncate", "deletes a data set or table"],
    ["bq load|query|cp", "replaces a table", { with: "--replace|-f" }],
    ["gcloud|az ** delete|delete-*|rm|destroy|purge|remove|remove-*", DELETES, CLIENT],
    [
      "gcloud|az ** create|update|update-*|patch|stop|reset|restart|deallocate|resize|scale|disable|restore|swap|" +
      "add-iam-policy-binding|set-iam-policy|set-traffic|regenerate|renew",
      CHANGES,
      CLIENT,
    ],
    ["gcloud sql|firestore|datastore import", "replaces a database's contents", CLIENT],
    ["gcloud|az ** run-command|seek|failover|promote-replica|rollback", CHANGES, CLIENT],
    ["az ** appsettings|secret set|delete", CHANGES],
    [`${OTHER_CLOUDS} ** delete|rm|destroy|terminate|rebuild`, DELETES, CLIENT],
    [`${PLATFORMS} ** destroy|delete|remove|rm|down|reset|unset|rollback`, DELETES, { unless: "--local|dev|help" }],
    ["fly|flyctl scale|secrets count|vm|memory|set|import", CHANGES],
    ["wrangler|vercel|supabase secret|secrets|env put|add|set|bulk", CHANGES],
    ["heroku destroy|*:destroy|*:delete|*:remove|*:reset|*:unset|*:restore|pg:copy|pg:push|rollback", DELETES],
    ["heroku config:set|ps:scale|ps:stop|ps:restart|scale|restart|maintenance:on|releases:rollback", CHANGES],
    ["netlify|ntl|firebase *:delete|*:remove|*:disable|*:destroy|*:unset|database:set|env:set", DELETES],
    ["vault ** delete|destroy|disable|revoke|seal", "deletes or revokes secrets"],
    ["consul kv delete", "deletes stored keys"],
    ["stripe ** delete|cancel|create", "changes live payment data", { with: "--live" }],
  ]),
  ...entries("publish", [
    ["aws * deploy|publish-*|start-deployment", DEPLOYS, AWS],
    ["gcloud|az ** deploy|up|submit|upload|upload-batch|publish|config-zip", DEPLOYS, { unless: "help|list|describe" }],
    ["cdk|aws-cdk|cdktf|sam|serverless|sls|sst|eb|azd|kamal|fly|flyctl|firebase|netlify|ntl|modal deploy", DEPLOYS],
    ["wrangler|supabase|copilot|cap|dep|convex|deployctl ** deploy|publish", DEPLOYS],
    ["railway|azd|amplify|fly|flyctl up|push|publish|launch|redeploy", DEPLOYS, { unless: "--no-deploy" }],
    ["vercel|vc deploy|promote|redeploy|alias", DEPLOYS],
    ["vercel|vc", DEPLOYS, { with: "--prod|--yes|-y|--prebuilt", unless: "build|pull|link|dev|env|ls|list|logs" }],
    ["vercel|vc", DEPLOYS, { unless: "*" }],
    ["heroku container:push|container:release|pipelines:promote", DEPLOYS],
    ["eas|expo submit|update|deploy|publish", DEPLOYS],
    ["fastlane ** deliver|supply|pilot|release|beta|deploy", DEPLOYS],
    ["gh-pages|surge", DEPLOYS, { unless: "--version" }],
    ["mkdocs|docusaurus|hugo|deno gh-deploy|deploy", DEPLOYS],
  ]),
  ...entries("secret", [
    ["aws secretsmanager get-secret-value|batch-get-secret-value", SHOWS, AWS],
    ["aws ssm get-parameter*", SHOWS, { ...AWS, with: "--with-decryption" }],
    ["aws configure export-credentials", SHOWS],
    ["aws configure get *secret*|*token*", SHOWS],
    ["gcloud secrets versions access", SHOWS],
    ["gcloud auth ** print-access-token", SHOWS],
    ["az keyvault secret show|download", SHOWS],
    ["az account get-access-token", SHOWS],
    ["az ** keys list", SHOWS],
    [`${TERRAFORM} output *password*|*secret*|*token*|*private_key*`, SHOWS],
    [`${TERRAFORM} state pull`, "shows the state, which has every secret in plain text", { safer: "terraform show" }],
    ["vault read", SHOWS],
    ["vault kv get", SHOWS],
    ["heroku auth:token", SHOWS],
    ["fly|flyctl auth token", SHOWS],
    ["pulumi", SHOWS, { with: "--show-secrets" }],
    ["doppler secrets get|download", SHOWS],
  ]),
];
