import { Failure } from "../host/failure.ts";
import type { Env } from "../host/paths.ts";
import type { Windows } from "./graph.ts";
import { checkedIri } from "./iri.ts";

/** Where keys are registered, by convention. */
export const IDENTITY_GRAPH = "urn:shuttle:graph:identity";
/** The dataset of all frozen graphs, which the store maintains. */
export const FROZEN_DATASET = "urn:quipu:dataset:frozen";

/** How windows are named in a graph. */
export interface WindowNames {
  /** The prefix of a window's IRI. The month follows it. */
  base: string;
  /** The dataset of windows not yet frozen, which Heddle maintains. */
  openDataset: string;
}

/**
 * Reads `CAMAYOC_PLANE_NS` and `SHUTTLE_OPEN_DATASET`.
 * @throws {Failure} `bad_request` when either is not an IRI.
 */
export function windowNames(env: Env): WindowNames {
  const plane = env("CAMAYOC_PLANE_NS") ?? "https://camayoc.local/plane/";
  return {
    base: checkedIri(`${plane.replaceAll("/plane/", "/window/")}shuttle/runs/`),
    openDataset: checkedIri(env("SHUTTLE_OPEN_DATASET") ?? "urn:shuttle:dataset:open"),
  };
}

/** Whether text is a month, `YYYY-MM`. */
export function isMonth(text: string): boolean {
  return /^\d{4}-(0[1-9]|1[0-2])$/.test(text);
}

/**
 * Returns `text` if it is a month.
 * @throws {Failure} `bad_request` for any other text.
 */
export function checkedMonth(text: string): string {
  if (isMonth(text)) return text;
  throw new Failure("bad_request", `window month '${text}' must be YYYY-MM`);
}

/** Returns the month of a window's graph, or `undefined` if the graph is not one of our windows. */
export function monthOf(graphIri: string, names: WindowNames): string | undefined {
  const month = graphIri.slice(names.base.length);
  return graphIri.startsWith(names.base) && isMonth(month) ? month : undefined;
}

/** The months that are frozen. */
export function frozenMonths(windows: Windows): string[] {
  return [...windows.keys()].filter((month) => windows.get(month) === "frozen");
}

/**
 * Returns the months named, or all months. With `open`, it leaves out the frozen ones.
 * @throws {Failure} when a named month has no window, since a query would silently return no rows.
 */
export function chooseWindows(windows: Windows, { months, open }: { months?: string[]; open?: boolean }): string[] {
  const known = [...windows.keys()].sort();
  const absent = months?.map(checkedMonth).find((month) => !windows.has(month));
  if (absent !== undefined) {
    throw new Failure("not_found", `there is no window ${absent}; the graph has ${known.join(", ") || "none"}`);
  }
  return (months ?? known).filter((month) => !open || windows.get(month) === "open");
}
