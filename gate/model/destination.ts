/** Used in place of a destination that cannot be read as a host. It matches no pattern but `*`. */
export const NOT_A_HOST = "(not a host)";

const NAME_AND_PORT = /^(?:[\w-]{1,63}(?:\.[\w-]{1,63})*\.?|\[([\da-f:.]+)\])(?::(\d{1,5}))?$/i;
/** DNS's limit on a name, with a final dot and a port. */
const MAX_CHARS = 260;

/** Whether text is a host name or an IP address, with at most a numeric port. Any other text may contain a secret. */
export function isHost(text: string): boolean {
  if (text.length > MAX_CHARS) return false;
  const match = NAME_AND_PORT.exec(text);
  if (match === null) return isIpv6(text);
  const [, address, port = 0] = match;
  return Number(port) <= 65_535 && (address === undefined || isIpv6(address));
}

function isIpv6(text: string): boolean {
  return /^[\da-f:.]+$/i.test(text) && URL.canParse(`http://[${text}]`);
}
