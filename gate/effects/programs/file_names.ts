// Classifies files by name. Each list is a string of patterns separated by |.

/** Directories that a build or an install recreates, and those whose names mark them as temporary. */
export const OUTPUT_DIRS = "node_modules|dist|build|out|target|coverage|htmlcov|vendor|venv|.venv|env|__pycache__|" +
  ".*cache|cache|*.egg-info|.eggs|.tox|.nox|.next|.nuxt|.turbo|.svelte-kit|.angular|.gradle|.terraform|.dart_tool|" +
  ".nyc_output|.output|obj|bin|_build|_site|deps|Pods|DerivedData|cmake-build-*|build-*|storybook-static|" +
  "test-results|playwright-report|logs|tmp*|.tmp|temp|temp[_-]*|*_tmp|*-tmp|*_temp|scratch*|output|*_output|generated";

/** Directories whose contents are served or shipped. */
export const SHIPPED_DIRS = "dist|build|out|public|static|www|docs|assets";

/** Files that a tool leaves behind. */
export const LEFTOVERS = "*.log|*.tmp|*.pyc|*.pyo|*.o|*.a|*.so|*.class|*.orig|*.rej|*.bak|*.swp|*~|*.out|*.pid|*.map|" +
  "*.tsbuildinfo|*.tgz|.DS_Store|.coverage|tmp*|temp_*|scratch*";

/** Files with data that cannot be regenerated. */
export const DATA_FILES = "*.db|*.sqlite|*.sqlite3|*.duckdb|*.rdb|*.tfstate|*.kdbx|PG_VERSION|ibdata1|WiredTiger";

/** Names of SQL scripts that suggest deleting data. */
export const DELETING_SCRIPTS = "drop.*|drop_*|drop-*|reset.*|reset_*|reset-*|truncate*|wipe*|purge*|teardown*";

/** Names that mark a file as a sample or a test fixture. */
export const SAMPLES = "*example*|*sample*|*template*|*.dist|*.tpl|*.tmpl|*.defaults|*.schema|*.pub|*.md|*.d.ts|" +
  "test.*|test_*|*_test.*|*.test|*dummy*|*fake*";

/** Files that contain a secret, wherever they are. */
export const SECRET_FILES = ".env|.env.*|.env-*|.env_*|*.env|.envrc|.dev.vars|id_rsa*|id_dsa*|id_ecdsa*|id_ed25519*|" +
  "*.p12|*.pfx|*.jks|*.keystore|*.ppk|*.kdbx|.netrc|_netrc|.pgpass|.my.cnf|.git-credentials|.vault-token|.s3cfg|" +
  ".boto|credentials.json|credentials.toml|credentials.yml|credentials.yaml|credentials.tfrc.json|secrets.json|" +
  "secrets.yml|secrets.yaml|secrets.toml|client_secret*.json|service-account*.json|service_account*.json|" +
  "serviceAccount*.json|master.key|kubeconfig|ssh_host_*_key|*.tfstate";

/** Files that are secret only if their contents look secret. If a file cannot be read, `LIKELY_SECRET` decides. */
export const MAYBE_SECRET = "*.pem|*.key|*.p8|.npmrc|.pypirc|.yarnrc.yml";
export const LIKELY_SECRET = "*.key|*.p8|*key*.pem|*priv*.pem|*prod*.pem|*deploy*.pem|.pypirc";

/** Source files that only share a name with a secret one. */
export const CODE_FILES = "*.js|*.mjs|*.ts|*.py|*.go|*.rb|process.env|import.meta.env";

/** Places under a home directory in which every file is a secret, except for {@link PUBLIC_FILES}. */
export const SECRET_PLACES = [
  ...[".ssh", ".gnupg", ".aws", ".azure", ".config/gcloud", ".kube", ".password-store", ".oci", ".config/op"],
  ...[".docker/config.json", ".config/gh/hosts.yml", ".config/glab-cli", ".config/rclone", ".config/sops", ".npmrc"],
  ...[".config/doctl", ".gem/credentials", ".cargo/credentials", ".m2/settings.xml", ".pulumi/credentials.json"],
  ...[".fly/config.yml", ".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json"],
  ...[".cache/huggingface/token", "Library/Keychains", ".local/share/keyrings"],
];

/** Paths in those places that contain no secret. */
export const PUBLIC_FILES = "*.pub|*/known_hosts*|*/authorized_keys|*/.ssh/config|*/.aws/config|*.conf|*/.kube/cache*";

/** Secrets of the system. */
export const SYSTEM_SECRETS = "/etc/shadow|/etc/gshadow|/etc/ssl/private*|/run/secrets/*|/var/run/secrets/*";
