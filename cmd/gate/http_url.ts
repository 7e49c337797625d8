import type { Parameter } from "../flags.ts";

/** A flag or argument that takes an HTTP or HTTPS URL. */
export function httpUrl(brief: string): Parameter<URL> {
  return {
    placeholder: "URL",
    brief,
    parse(input) {
      const url = URL.parse(input);
      if (url === null || !/^https?:$/.test(url.protocol)) throw new Error("expected an http:// or https:// URL");
      return url;
    },
  };
}
