import { gzipSync } from "node:zlib";
import { zipSync } from "fflate";
import { packTar } from "modern-tar";
import { CALLED_AS_FLAG } from "../host/called_as.ts";
import { archiveStem, isWindows, type Target } from "./targets.ts";

/** What goes into an archive: the executable, and texts by their file names. */
export interface Contents {
  executable: Uint8Array;
  texts: Record<string, string>;
}

const encoder = new TextEncoder();

/** Builds a target's archive. It is reproducible: the same contents always produce the same bytes. */
export async function archive(target: Target, contents: Contents): Promise<Uint8Array> {
  const stem = archiveStem(target);
  return isWindows(target) ? zip(stem, contents) : await tarball(stem, contents);
}

/**
 * Builds a tarball. The regular file is `shuttle`, since caboodle copies only that name. The other names are hard
 * links, which still work after a move, unlike symlinks.
 */
async function tarball(stem: string, { executable, texts }: Contents): Promise<Uint8Array> {
  const header = (name: string, mode: number) => ({ name: `${stem}/${name}`, mode, size: 0, mtime: new Date(0) });
  const file = (name: string, mode: number, body: Uint8Array) => ({
    header: { ...header(name, mode), size: body.length },
    body,
  });
  const link = (name: string) => ({
    header: { ...header(name, 0o755), type: "link" as const, linkname: `${stem}/shuttle` },
  });
  return gzipSync(
    await packTar([
      { header: { ...header("", 0o755), type: "directory" } },
      file("shuttle", 0o755, executable),
      link("heddle"),
      link("deadbolt"),
      ...Object.entries(texts).map(([name, text]) => file(name, 0o644, encoder.encode(text))),
    ]),
  );
}

function zip(stem: string, { executable, texts }: Contents): Uint8Array {
  const shim = (name: string): string => `@"%~dp0heddle.exe" ${CALLED_AS_FLAG}${name} %*\r\n`;
  const small = Object.entries({ "shuttle.cmd": shim("shuttle"), "deadbolt.cmd": shim("deadbolt"), ...texts });
  const files = Object.fromEntries(small.map(([name, text]) => [name, encoder.encode(text)]));
  // A zip stores local time, so a local date gives the same bytes in every zone.
  return zipSync({ [stem]: { "heddle.exe": executable, ...files } }, { mtime: new Date(2000, 0, 1) });
}
