// Formats in the user's locale. A formatter is slow to create, so each is created once.

const timeFormat = (options: Intl.DateTimeFormatOptions): (secs: number) => string => {
  const format = new Intl.DateTimeFormat([], { hourCycle: "h23", ...options });
  return (secs) => Number.isNaN(new Date(secs * 1000).getTime()) ? "" : format.format(secs * 1000);
};

/** Unix seconds as a date and time. */
export const fullTime = timeFormat({ dateStyle: "medium", timeStyle: "medium" });
/** Unix seconds as a month and day. */
export const dayOf = timeFormat({ month: "short", day: "numeric" });
/** Unix seconds as a time of day, to the minute. */
export const minuteOf = timeFormat({ timeStyle: "short" });
/** Unix seconds as a time of day, to the second. */
export const secondOf = timeFormat({ timeStyle: "medium" });

const DOLLARS = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });

/** A decimal amount, to the cent. */
export function dollars(amount: string): string {
  const value = Number(amount);
  return value > 0 && value < 0.01 ? "<$0.01" : DOLLARS.format(value);
}
