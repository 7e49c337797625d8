import { Failure } from "../../host/failure.ts";
import { rawJson } from "../../seal/json.ts";

/** A count of 10^-18 US dollars, in decimal digits, so that sums are exact: ten times 0.1 is 1. */
export type Money = string;

const FRACTION_DIGITS = 18;

/** No money. */
export const ZERO: Money = "0";

/**
 * Converts dollars to {@link Money}, using the number's decimal form and rounding up past 18 places.
 * @throws {Failure} `bad_request` when it is negative or not finite.
 */
export function toMoney(usd: number): Money {
  if (!Number.isFinite(usd) || usd < 0) throw new Failure("bad_request", `an amount must be 0 or more, not ${usd}`);
  const [mantissa = "", exponent] = usd.toExponential().split("e");
  const digits = mantissa.replace(".", "");
  const shift = Number(exponent) - (digits.length - 1) + FRACTION_DIGITS;
  const scale = 10n ** BigInt(Math.abs(shift));
  return String(shift >= 0 ? BigInt(digits) * scale : (BigInt(digits) + scale - 1n) / scale);
}

/** An amount as plain decimal text, such as `1` or `1.5`. */
export function formatMoney(amount: Money): string {
  const digits = amount.padStart(FRACTION_DIGITS + 1, "0");
  return `${digits.slice(0, -FRACTION_DIGITS)}.${digits.slice(-FRACTION_DIGITS)}`.replace(/\.?0*$/, "");
}

/** The exact sum. */
export function add(a: Money, b: Money): Money {
  return String(BigInt(a) + BigInt(b));
}

/** Whether `a` is more than `b`. */
export function exceeds(a: Money, b: Money): boolean {
  return a.length === b.length ? a > b : a.length > b.length;
}

/** Wraps an amount for `JSON.stringify`, always with a fraction (`2.0`), as DeadBolt's readers expect. */
export function moneyJson(amount: Money): unknown {
  const text = formatMoney(amount);
  return rawJson(text.includes(".") ? text : `${text}.0`);
}
