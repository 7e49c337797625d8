import { entries, type FileEntry, LOCAL_URL, type ProgramEntry } from "./entries.ts";

const GREP = "grep|egrep|fgrep|zgrep|rg|ag|ack";
const GREP_VALUES = {
  pattern: "-e|--regexp|-f|--file",
  text: "-A|-B|-C|-m|-t|--type|--exclude|--exclude-dir|--context|--max-count|--ignore|--ignore-dir",
};
const GLOBS = "-g|--glob|--include";
const AWK = "awk|gawk|mawk";
const AWK_VALUES = { text: "-F", pattern: "-f", name: "-v|-i" };
const SED_VALUES = { sed: "-e|--expression", pattern: "-f|--file" };
const JQ_VALUES = { text: "--arg|--argjson|--indent", pattern: "-f|--from-file" };
const FORMATTER = {
  operands: "append...",
  values: { use: "--config*|--ignore-path|--plugin|--settings*|--style|--src*", text: "--*exclude|--include|--skip" },
  isPartial: true,
};
const PATCH_VALUES = {
  text: "-p|-F|-z|-B|-D|-V|-Y|--strip|--fuzz|--suffix|--prefix",
  use: "-i|--input",
  write: "-o|--output|-r|--reject-file",
  into: "-d|--directory",
};
const TARGET = { into: "-t|--target-directory", text: "-S|--suffix" };
const RSYNC_VALUES = { text: "--exclude|--include|--filter|-f|--port|--chmod", name: "-e|--rsh|--exclude-from" };
const TAR_TEXT = "--exclude|--strip-components|--transform";
const CURL_VALUES = {
  write: "-o|--output|-D|--dump-header|-c|--cookie-jar",
  into: "--output-dir",
  send: "-T|--upload-file",
  form: "-d|--data|--data-binary|--data-urlencode|--json|-F|--form|-H|--header",
  text: "-X|--request|-u|--user|-A|-w|--write-out|-m|--max-time|--data-raw|-e|--retry|--connect-timeout|-x",
  use: "-K|--config|-b|--cookie|--cacert|--cert|--key|--unix-socket",
};
const CLOUD_COPY = {
  operands: "copy... into",
  values: {
    text: "--profile|--region|--exclude|--include|--acl|--endpoint-url|--cache-control|--content-type|--project|" +
      "--storage-class|--sse|--metadata|--transfers|--config",
  },
};

/** What file tools do with their arguments. */
export const FILE_TOOLS: readonly FileEntry[] = [
  { run: "echo|printf|true|false|:|sleep|seq|expr|pwd|which|type|whereis|man|exit|return", operands: "text..." },
  { run: "basename|dirname|tr|yes|read|unset|shift|wait|kill|pgrep|ps|printenv|set", operands: "text..." },
  { run: "date|mktemp", operands: "text...", values: { use: "-f|-r|-p" } },
  { run: "cd|pushd|popd|mkdir|test|[|ls|stat|file|du|df|wc|realpath|readlink|cmp", operands: "use..." },
  { run: "md5sum|sha1sum|sha256sum|sha512sum|shasum|cksum|lsof|get-childitem|test-path", operands: "use..." },
  { run: "tree", operands: "use...", values: { text: "-I|-P|-L", write: "-o" } },
  { run: "fd|fdfind", operands: "pattern use...", values: { text: "-E|--exclude|-e|-t|-d" }, unless: "-x|-X|--exec*" },

  // Reading.
  { run: GREP, with: "--pre|--hostname-bin|--pager", operands: "name..." },
  { run: "rg", with: "--files", operands: "use...", values: { ...GREP_VALUES, use: GLOBS } },
  {
    run: GREP,
    with: "-q|-c|-l|-L|--quiet|--count|--files|--files-with*",
    operands: "pattern use...",
    values: { ...GREP_VALUES, use: GLOBS },
  },
  // These show the names in a file of settings, and not their values.
  {
    run: GREP,
    with: "-o ^[*]*|^\\w*",
    unless: "*=*.*|*=[*",
    operands: "pattern use...",
    values: { ...GREP_VALUES, use: GLOBS },
  },
  { run: "cut", with: "-d==|--delimiter== -f=1|--fields=1", operands: "use...", values: { text: "-d|-f" } },
  { run: AWK, with: "-F== {print*$1}|{*print*$1*}", unless: "*$2*|*$0*", operands: "awk use...", values: AWK_VALUES },
  { run: "sed", with: "s/=.*/*|s/=.+/*", unless: "-i|--in-place|*&*", operands: "sed use...", values: SED_VALUES },
  { run: GREP, operands: "pattern read...", values: { ...GREP_VALUES, read: GLOBS } },
  { run: "cat|tac|nl|less|more|bat|strings|od|hexdump|zcat|rev|column|paste|fold|get-content", operands: "read..." },
  { run: "head|tail|cut", operands: "read...", values: { text: "-n|-c|-d|-f|-b" } },
  { run: "diff|comm|sdiff", operands: "read...", values: { text: "-x|--exclude|-I|-U" } },
  { run: "sort|base64|base32|iconv", operands: "read...", values: { write: "-o|--output", text: "-k|-t|-w" } },
  { run: "uniq|xxd", operands: "read write", values: { text: "-f|-s|-w|-l|-c|-g" } },
  { run: "yq", with: "-i|--inplace", unless: "e|eval", operands: "pattern edit...", values: JQ_VALUES },
  { run: "jq|yq", unless: "-i|--inplace", operands: "pattern read...", values: JQ_VALUES },

  // Changing.
  { run: "sed|gsed", with: "-i|--in-place", operands: "sed edit...", values: SED_VALUES },
  { run: "sed|gsed", operands: "sed read...", values: SED_VALUES },
  { run: AWK, with: "-i=inplace", operands: "awk edit...", values: AWK_VALUES },
  { run: AWK, operands: "awk read...", values: AWK_VALUES },
  { run: "perl|ruby", with: "-i -p|-n", operands: "edit...", values: { awk: "-e|-E" } },
  { run: "tee", with: "-a|--append", operands: "append..." },
  { run: "tee|sponge", operands: "write..." },
  { run: "touch", operands: "append...", values: { text: "-d|-t", use: "-r" } },
  { run: "truncate", operands: "empty...", values: { text: "-s|--size", use: "-r" } },
  { run: "rmdir|mkfifo", operands: "name...", values: { text: "-m" } },
  { run: "chmod", with: "600|400|700|0600|0400|0700|+x|u+x|go-*", unless: "-R|--recursive", operands: "text name..." },
  { run: "chmod", with: "-x|-w|-r|-rw|-rwx", operands: "append..." },
  { run: "chmod|chown|chgrp|chattr", operands: "pattern append...", values: { pattern: "--reference" } },
  { run: "rm|remove-item", with: "-r|-R|--recursive|-Recurse", operands: "wipe..." },
  { run: "rm|unlink|remove-item", operands: "delete..." },
  { run: "shred|srm", operands: "delete...", values: { text: "-n|-s" } },
  { run: "rimraf|del|del-cli", operands: "wipe..." },
  { run: "trash|trash-put", operands: "move..." },
  { run: "gzip|bzip2|xz|gunzip", unless: "-c|-k|-l|-t|--stdout|--keep", operands: "move..." },
  { run: "patch", operands: "edit use", values: PATCH_VALUES, implied: "into", isPartial: true },
  { run: "prettier|gofmt|shfmt", with: "-w|--write", ...FORMATTER },
  { run: "clang-format|autopep8|yapf", with: "-i|--in-place", ...FORMATTER },
  { run: "black|isort|rustfmt", unless: "--check|--diff", ...FORMATTER },
  { run: "ruff format", unless: "--check|--diff", ...FORMATTER },
  { run: "dd", operands: "text...", values: { read: "--if", write: "--of" } },

  // Copying.
  { run: "cp", with: "-l|-s|--link|--symbolic-link", operands: "name... into", values: TARGET },
  { run: "cp", operands: "copy... into", values: TARGET },
  { run: "mv", operands: "move... into", values: TARGET },
  { run: "ln", operands: "name... into", values: TARGET },
  { run: "install", unless: "-d", operands: "copy... into", values: { ...TARGET, text: "-m|-o|-g" } },
  { run: "rsync", with: "-n|--list-only", operands: "use...", values: RSYNC_VALUES },
  { run: "rsync", with: "--remove-source-files", operands: "move... into", values: RSYNC_VALUES },
  { run: "rsync", operands: "copy... into", values: RSYNC_VALUES },
  { run: "scp", operands: "copy... into", values: { use: "-i|-F", text: "-P|-J|-l|-c", name: "-o|-S" } },
  { run: "aws s3 cp|sync|mv", ...CLOUD_COPY },
  { run: "gsutil|rclone|azcopy|mc|s3cmd cp|rsync|mv|copy|copyto|sync|move|mirror|put", ...CLOUD_COPY },
  { run: "gcloud storage|compute cp|rsync|mv|scp", ...CLOUD_COPY },
  {
    run: "tar",
    with: "-x|--extract",
    operands: "name...",
    values: { use: "-f|--file", into: "-C|--directory", text: TAR_TEXT },
    implied: "into",
  },
  { run: "tar", with: "--remove-files", operands: "move...", values: { write: "-f|--file", name: "-C|--directory" } },
  { run: "tar", with: "-t|--list", operands: "text...", values: { use: "-f|--file" } },
  { run: "tar", operands: "copy...", values: { write: "-f|--file", use: "-C|--directory", text: TAR_TEXT } },
  { run: "zip", unless: "-m", operands: "write copy...", values: { text: "-x|-i|-P" } },
  { run: "7z|7za|7zz x|e", operands: "use name...", values: { into: "-o" }, implied: "into", isPartial: true },
  { run: "unzip", with: "-l|-t|-p|-v|-Z", operands: "use text..." },
  { run: "unzip", operands: "use name...", values: { into: "-d", text: "-P|-x" }, implied: "into" },

  // Keys and the network.
  {
    run: "ssh-keygen",
    unless: "-l|-y|-F|-R|-e|-Y|-L|-B",
    operands: "text...",
    values: { write: "-f", text: "-t|-b|-C|-N" },
  },
  {
    run: "openssl rsa|ec|pkey|pkcs8",
    unless: "-pubout|-pubin|-noout|-out",
    operands: "use...",
    values: { read: "-in" },
  },
  { run: "openssl", operands: "use...", values: { write: "-out|-keyout" } },
  { run: "curl", with: "-O|--remote-name", operands: "use...", values: CURL_VALUES, implied: "into" },
  { run: "curl", operands: "use...", values: CURL_VALUES },
  {
    run: "wget",
    operands: "use...",
    values: { write: "-O|--output-document|-o", into: "-P|--directory-prefix", send: "--post-file|--body-file" },
  },
  { run: "http|https|xh", operands: "form...", values: { write: "-o|--output" } },
];

const DISK = "erases a disk, partition or volume";

/** Commands that change the machine itself, or show its secrets. */
export const SYSTEM: readonly ProgramEntry[] = [
  ...entries("root", [
    ["sudo|doas|pkexec|run0|sudoedit", "runs as root", { unless: "--version" }],
    ["su|runuser", "runs as root or another user"],
  ]),
  ...entries("outside", [
    ["crontab", "deletes all of the user's cron jobs", { with: "-r", safer: "crontab -l" }],
    ["crontab", "replaces the user's cron jobs", { unless: "-l", safer: "crontab -l" }],
    ["at|batch|systemd-run", "schedules a command to run later", { unless: "-l|-c" }],
    ["systemctl enable|disable|mask|link|edit", "changes which services start later"],
    ["launchctl load|unload|bootstrap|bootout|enable|disable|submit|remove", "changes which services start later"],
    ["ssh-keygen", "writes a key into ~/.ssh, over any that is there", { with: "-t|-N|-b", unless: "-f" }],
    ["defaults write|delete", "changes the user's preferences"],
    ["chsh|passwd|useradd|usermod|userdel|groupdel|deluser|visudo", "changes the machine's accounts"],
    ["apt|apt-get|dnf|yum|zypper|apk|brew remove|purge|autoremove|uninstall|erase|del", "removes system packages", {
      unless: "-s|--simulate",
    }],
    ["npm|pnpm|yarn config set|delete", "changes the user's package settings", { unless: "--location=project" }],
    ["gpg", "deletes a key from the user's keyring", { with: "--delete-secret-key*|--delete-key*" }],
    ["security delete-*", "deletes from the user's keychain"],
  ]),
  ...entries("destroy", [
    ["mkfs|mke2fs|mkswap|blkdiscard|lvremove|vgremove|pvremove", DISK, { with: "/dev/*|$" }],
    ["wipefs", DISK, { with: "-a|--all|-o" }],
    ["fdisk|sfdisk|sgdisk|parted|gdisk", "changes a disk's partitions", {
      with: "/dev/*",
      unless: "-l|--list|print|-p",
    }],
    ["diskutil erase*|zeroDisk|partitionDisk|reformat|secureErase", DISK],
    ["zfs|zpool destroy|rollback", DISK, { unless: "-n" }],
    ["cryptsetup luksFormat|erase|luksErase", DISK],
    ["btrfs subvolume delete", DISK],
    ["shutdown|reboot|halt|poweroff", "stops the machine", { unless: "-c" }],
    ["systemctl reboot|poweroff|halt", "stops the machine"],
    ["systemctl stop|restart|kill", "stops a system service", { unless: "--user" }],
    ["service * stop|restart", "stops a system service"],
    ["kill", "ends every process of the user", { with: "-9=-1|-KILL=-1|-TERM=-1|-15=-1|--=-1" }],
    ["iptables|ip6tables", "changes the firewall", { with: "-F|--flush|-X|-P|-A|-I|-D" }],
    ["ufw disable|reset", "switches off the firewall"],
    ["restic|borg|kopia forget|prune|delete", "deletes backups", { unless: "-n" }],
    ["curl|wget", "deletes something on a server", {
      with: "-X=DELETE|-X=delete|--request=DELETE|--method=DELETE",
      unless: LOCAL_URL,
    }],
    ["http|https|xh DELETE", "deletes something on a server", { unless: `${LOCAL_URL}|:*` }],
  ]),
  ...entries("secret", [
    ["gpg|gpg2", "exports a private key", { with: "--export-secret-keys|--export-secret-subkeys|--export-secret-key" }],
    ["security find-*-password", "shows a password from the keychain", { with: "-w|-g" }],
    ["security dump-keychain|export", "shows the keychain"],
    ["printenv", "shows a secret from the environment", { with: "*_TOKEN|*_SECRET|*_PASSWORD|*_API_KEY|*SECRET*_KEY" }],
    ["secret-tool lookup", "shows a stored password"],
    ["pass|gopass show", "shows a stored password"],
    ["op read", "shows a stored secret"],
    ["op item get", "shows a stored secret", { with: "--reveal|--format=json" }],
    ["bw get|export", "shows a stored secret"],
    ["sops", "shows a file of secrets", { with: "-d|--decrypt|decrypt" }],
    ["ansible-vault view|decrypt", "shows a file of secrets"],
    ["rails credentials:show", "shows the application's credentials"],
  ]),
];
