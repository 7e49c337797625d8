// Detects a database file that is deleted or replaced while it is open. Such a file still accepts writes, which no
// other process would see, and this process would never see another's kill.
//
// | Deleted or replaced                      | Response                                                               |
// |------------------------------------------|------------------------------------------------------------------------|
// | The database                             | Refuse. `restore` brings it back                                       |
// | The log or its index; no log has content | Checkpoint our log into the database while we can read it, then refuse |
// | The log or its index; a log has content  | Refuse, and never close: SQLite would apply old pages and delete a log |
import { DirWatch } from "../../../host/dir_watch.ts";
import { Failure, unlessMissing } from "../../../host/failure.ts";

const infoOf = (path: string): Deno.FileInfo | undefined => unlessMissing(() => Deno.statSync(path));

/** The files of a database in WAL mode, as one connection has them open. */
export class OpenFiles {
  readonly #dbPath: string;
  readonly #dir: DirWatch;
  readonly #files: { path: string; inode: number | null | undefined }[];

  /** The connection must have read something, which is when SQLite opens its side files. */
  constructor(dbPath: string) {
    this.#dbPath = dbPath;
    this.#dir = new DirWatch(dbPath);
    this.#files = ["", "-wal", "-shm"].map((suffix) => ({
      path: dbPath + suffix,
      inode: infoOf(dbPath + suffix)?.ino,
    }));
  }

  /**
   * Checks that the connection's files are still the ones at their paths. `saveLog` must checkpoint the write-ahead
   * log.
   * @throws {Failure} `store_unavailable`, naming the file.
   */
  requireSame(saveLog: () => void): void {
    if (this.#dir.confirm(() => this.#changed() === undefined)) return;
    const changed = this.#changed();
    if (changed !== this.#dbPath && this.#isOnlyLog()) saveLog();
    throw new Failure("store_unavailable", `'${changed}' was removed or replaced while in use; restart this process`);
  }

  /** Whether the connection can be closed without harm to what others have written since. */
  isSafeToClose(): boolean {
    const changed = this.#changed();
    // SQLite itself leaves the side files alone once the database has moved.
    return changed === undefined || changed === this.#dbPath || this.#isOnlyLog();
  }

  #changed(): string | undefined {
    return this.#files.find(({ path, inode }) => infoOf(path)?.ino !== inode)?.path;
  }

  #isOnlyLog(): boolean {
    return !infoOf(`${this.#dbPath}-wal`)?.size;
  }
}
