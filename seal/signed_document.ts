// A JSON object that carries its signer's key and signature, such as a checkpoint, a boundary or a segment's manifest.
import * as v from "valibot";
import { type SigningKey, verifySignature } from "./ed25519.ts";
import { canonical, parseStrict } from "./json.ts";

const VERSION = 1;

/** What every signed document has. */
export type Signed = { type: string; version: number; key: string; signature: string };

const SIGNED = v.looseObject({ type: v.string(), version: v.literal(VERSION), key: v.string(), signature: v.string() });

function message(document: { type: string }): string {
  return `${document.type}-v${VERSION}|${canonical({ ...document, signature: undefined })}`;
}

/** Signs some fields as a document of a type. The type is signed too, so that one cannot pass for another. */
export async function signDocument<Type extends string, T extends object>(
  type: Type,
  fields: T,
  key: SigningKey,
): Promise<T & Signed & { type: Type }> {
  const document = { type, version: VERSION, ...fields, key: key.publicKey };
  return { ...document, signature: await key.sign(message(document)) };
}

/** Whether a document was signed by the key that it names. */
export function isSelfSigned(document: Signed): Promise<boolean> {
  return verifySignature(document.key, message(document), document.signature);
}

/**
 * Parses a signed document of a type. Returns `undefined` unless it matches `schema` and was signed by the key that it
 * names.
 */
export async function readDocument<S extends v.GenericSchema>(
  type: string,
  schema: S,
  text: string,
): Promise<v.InferOutput<S> & Signed | undefined> {
  try {
    const document = parseStrict(text);
    if (!v.is(SIGNED, document) || document.type !== type || !v.is(schema, document)) return undefined;
    return await isSelfSigned(document) ? document : undefined;
  } catch {
    return undefined;
  }
}
