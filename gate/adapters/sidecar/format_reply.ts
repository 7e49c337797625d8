import { Buffer } from "node:buffer";
import { printable } from "../../../host/output.ts";
import type { Reply } from "./http.ts";

const MAX_REASON_CHARS = 400;
const PHRASES: Record<number, string> = { 200: "OK", 401: "Unauthorized", 403: "Forbidden", 404: "Not Found" };

/** Formats a reply as HTTP/1.1 text. With `last`, it has `connection: close`. */
export function formatReply({ status, body, reason, contentType = "application/json" }: Reply, last: boolean): string {
  const why = reason === undefined ? "" : `x-heddle-reason: ${headerValue(reason)}\r\n`;
  return `HTTP/1.1 ${status} ${PHRASES[status] ?? "Refused"}\r\ncontent-type: ${contentType}\r\n` +
    `content-length: ${Buffer.byteLength(body)}\r\n${why}connection: ${last ? "close" : "keep-alive"}\r\n\r\n${body}`;
}

function headerValue(text: string): string {
  return printable(text.slice(0, MAX_REASON_CHARS)).replace(/[^ -~]/g, "?");
}
