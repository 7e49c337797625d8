import { decodeInput } from "../../host/read_input.ts";

/**
 * Refuses a bundle whose JSON lines were saved again in another encoding, which would look like tampering to an audit
 * and like an empty history to the timeline. Only the start of each file is decoded, so that a damaged byte further on
 * is still reported with its record.
 * @throws {Failure} `bad_request`, naming the file.
 */
export function requireUtf8Bundle(dir: string): void {
  for (const { name, isFile } of Deno.readDirSync(dir)) {
    if (!isFile || !/^\w+\.jsonl$/.test(name)) continue;
    using file = Deno.openSync(`${dir}/${name}`);
    const start = new Uint8Array(3);
    file.readSync(start);
    decodeInput(start, `${dir}/${name}`);
  }
}
