// A pack is a frozen window: one ordinary gzip stream of N-Quads. The stream is cut into blocks that refer to nothing
// before them, so one run can be read, and checked, without reading the rest.
import { createHash } from "node:crypto";
import { constants, crc32, deflateRawSync, inflateRawSync } from "node:zlib";
import { Failure, unlessMissing } from "../../host/failure.ts";
import { IS_WINDOWS } from "../../host/paths.ts";
import { createPrivate, writeAll } from "../../host/private_files.ts";
import { digest } from "../../seal/sha256.ts";

const BLOCK_CHARS = 1 << 16;
const READ_BYTES = 1 << 20;
/** The magic number, deflate, and no name or time, so that the same window always produces the same bytes. */
const GZIP_HEADER = Uint8Array.of(0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff);
const LAST_DEFLATE_BLOCK = Uint8Array.of(3, 0);

/** A block's position in its pack, and the hash of its bytes. */
export interface Block {
  offset: number;
  length: number;
  hash: string;
}

/** Some whole lines of N-Quads, and the key to find them by. */
export interface Piece {
  key: string;
  text: string;
}

/**
 * Writes a new read-only pack, durably, and returns its hash. `onBlock` is called with each block and the keys in it.
 */
export function writePack(
  path: string,
  pieces: Iterable<Piece>,
  onBlock: (block: Block, keys: ReadonlySet<string>) => void,
): string {
  using file = createPrivate(path);
  const whole = createHash("sha256");
  let [offset, checksum, plainBytes] = [0, 0, 0];
  const append = (bytes: Uint8Array): void => {
    writeAll(file, bytes);
    whole.update(bytes);
    offset += bytes.length;
  };
  append(GZIP_HEADER);
  for (const { keys, text } of toBlocks(pieces)) {
    const plain = new TextEncoder().encode(text);
    const packed = deflateRawSync(plain, { finishFlush: constants.Z_FULL_FLUSH });
    onBlock({ offset, length: packed.length, hash: digest(packed) }, keys);
    append(packed);
    checksum = crc32(plain, checksum);
    plainBytes += plain.length;
  }
  append(LAST_DEFLATE_BLOCK);
  // gzip is little-endian, as is every platform that Deno runs on.
  append(new Uint8Array(Uint32Array.of(checksum, plainBytes).buffer));
  // Windows would refuse to remove a read-only pack when the window is frozen again.
  if (!IS_WINDOWS) Deno.chmodSync(path, 0o400);
  file.syncSync();
  return `sha256:${whole.digest("hex")}`;
}

function* toBlocks(pieces: Iterable<Piece>): Generator<{ keys: Set<string>; text: string }> {
  let block = { keys: new Set<string>(), text: "" };
  for (const { key, text } of pieces) {
    block.keys.add(key);
    block.text += text;
    if (block.text.length < BLOCK_CHARS) continue;
    yield block;
    block = { keys: new Set(), text: "" };
  }
  if (block.text !== "") yield block;
}

/**
 * Reads the N-Quads of one block.
 * @throws {Failure} `store_unavailable` when the pack is missing or the block has changed.
 */
export function readBlock(path: string, { offset, length, hash }: Block): string {
  using file = openPack(path);
  const packed = new Uint8Array(length);
  file.seekSync(offset, Deno.SeekMode.Start);
  for (let at = 0; at < length;) at += file.readSync(packed.subarray(at)) ?? length;
  if (digest(packed) !== hash) throw changed(path);
  return inflateRawSync(packed, { finishFlush: constants.Z_SYNC_FLUSH }).toString();
}

/**
 * Checks a whole pack against its hash.
 * @throws {Failure} `store_unavailable` when it is missing or has changed.
 */
export function checkPack(path: string, hash: string): void {
  using file = openPack(path);
  const whole = createHash("sha256");
  const chunk = new Uint8Array(READ_BYTES);
  for (let count; (count = file.readSync(chunk)) !== null;) whole.update(chunk.subarray(0, count));
  if (`sha256:${whole.digest("hex")}` !== hash) throw changed(path);
}

function openPack(path: string): Deno.FsFile {
  const file = unlessMissing(() => Deno.openSync(path));
  if (file !== undefined) return file;
  throw new Failure("store_unavailable", `the frozen window ${path} is missing: restore it from a backup`);
}

function changed(path: string): Failure {
  return new Failure(
    "store_unavailable",
    `the frozen window ${path} does not match its hash: restore it from a backup`,
  );
}
