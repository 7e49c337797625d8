// A file that is deleted while open still takes writes, which nobody else would see, and it would never show a kill.
//
// | Changed under us                       | So                                                                     |
// |----------------------------------------|------------------------------------------------------------------------|
// | The database                           | Refuse. It comes back with `restore`                                   |
// | The write-ahead log, and none is there | Refuse, having moved its commits to the database while we can read it  |
// | The log or its index, and a log is     | Refuse, and never close: SQLite would fold in old pages and delete it  |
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
   * Lets the connection go on if its files are still the ones at their paths. `saveLog` must checkpoint it.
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
