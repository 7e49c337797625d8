import { printLines } from "../../host/output.ts";
import { createPrivate, writeAll } from "../../host/private_files.ts";
import { LOG_START, nextHead } from "../log/index_line.ts";
import type { RunLog } from "../log/run_log.ts";
import { auditLog } from "./audit_log.ts";
import type { LogAudit, LogAuditOptions } from "./audit_records.ts";

/** Audits a log wherever it is kept. A shared one is read into a temporary file, so none of its indexes is trusted. */
export async function auditAnyLog(
  log: RunLog,
  stateDir: string,
  options: LogAuditOptions,
): Promise<LogAudit | undefined> {
  if (log.shared === undefined) return await auditLog(stateDir, options);
  await log.refresh();
  using cleanUp = new DisposableStack();
  const dir = cleanUp.adopt(
    Deno.makeTempDirSync({ prefix: "heddle-audit-" }),
    (dir) => Deno.removeSync(dir, { recursive: true }),
  );
  async function* lines(): AsyncGenerator<string> {
    let { records, head } = LOG_START;
    for await (const entry of log.entries()) {
      if (entry.seq !== records || entry.head !== nextHead(head, entry.text)) {
        options.onFinding(`record ${records} of the shared log was changed or deleted`);
      }
      [records, head] = [entry.seq + 1, entry.head];
      yield entry.text;
    }
  }
  {
    using file = createPrivate(`${dir}/runs.jsonl`);
    await printLines(lines(), (text) => writeAll(file, text));
  }
  return await auditLog(dir, { ...options, copyOf: log });
}
