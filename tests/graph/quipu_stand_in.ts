// A quipu server for tests, on a free loopback port, with the real one's traps and with faults on demand.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json as readJson } from "node:stream/consumers";
import { defaultGraph, literal, namedNode, quad, Store } from "oxigraph";
import sparqljs from "sparqljs";
import { knot, Refusal } from "./stand_in_knot.ts";
import { WORKFLOW_SHAPES } from "../../bench/shacl_shapes.ts";

const FROZEN_DATASET = "urn:quipu:dataset:frozen";
const OPEN_ROUTES = ["/query", "/graphs", "/workflow/capabilities"];

/** Replies that a test can put in place of the next ones. */
export const FAULTS = {
  timeout: new Refusal(408, "request deadline exceeded: 30 s"),
  busy: new Refusal(429, { code: "read_not_started", read_started: false }),
  unavailable: new Refusal(503, { error: "busy", code: "write_not_started" }),
  badGateway: { status: 502, text: "<html>Bad Gateway</html>" },
  sqlite: new Refusal(400, "sqlite error: disk I/O error"),
  /** The request takes effect, and the connection breaks before the reply. */
  lostReply: { lost: true },
};

/**
 * Starts the stand-in; use with `await using`. The switches are fields, which a test may change at any time: `token`,
 * `readOnly`, `shapes` (Turtle or null), `gate` (off, older or newer), `enforceWorkflows`, `tooOld`, `rowCap`,
 * and `missesArchives`, with which frozen graphs read as empty.
 */
export async function quipuStandIn(switches = {}) {
  const faults = [];
  let turn = Promise.resolve();
  const listener = createServer(async (request, response) => {
    const path = request.url;
    const body = request.method === "POST" ? await readJson(request) : {};
    server.requests.push({ path, body });
    const planned = faults.find((plan) => plan.times > 0 && plan.matches(path, body));
    if (planned) planned.times--;
    if (planned && !planned.fault.lost) return respond(response, planned.fault);
    // The real server has one writer.
    const reply = await (turn = turn.then(() => handle(server, request, { path, body })).catch((error) => error));
    return planned ? response.destroy() : respond(response, reply);
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const server = {
    url: `http://127.0.0.1:${listener.address().port}`,
    shapes: WORKFLOW_SHAPES,
    gate: "off",
    rowCap: 10_000,
    ...switches,
    store: new Store(),
    graphs: new Map(),
    datasets: new Map(),
    validFrom: new Map(),
    requests: [],
    /** Answers with `fault` the next `times` requests to a path, or those that a function picks. */
    fail(which, fault, times = 1) {
      const plan = { matches: typeof which === "string" ? (path) => path === which : which, fault, times };
      faults.push(plan);
      return plan;
    },
    [Symbol.asyncDispose]: () => (listener.closeAllConnections(), once(listener.close(), "close")),
  };
  return server;
}

function respond(response, reply) {
  if (reply instanceof Error) throw reply;
  const body = reply instanceof Refusal ? reply.body : reply;
  response.writeHead(reply.status ?? 200, reply.headers).end(reply.text ?? JSON.stringify(body));
}

function handle(server, request, { path, body }) {
  if (!(path in ROUTES) || (server.tooOld && path === "/graphs")) return { status: 404, text: "" };
  if (!OPEN_ROUTES.includes(path)) {
    if (server.token && request.headers.authorization !== `Bearer ${server.token}`) {
      throw new Refusal(401, { error: "unauthorized", reason: "missing_or_invalid_bearer_token" });
    }
    if (server.readOnly) throw new Refusal(403, { error: "read-only server", reason: "server_is_read_only" });
  }
  return ROUTES[path](server, body);
}

function registered(server, { graph, timestamp }) {
  if (timestamp === undefined) throw new Refusal(400, "missing 'timestamp' parameter");
  if (!server.graphs.has(graph)) throw new Refusal(400, `${graph} is not a registered graph`);
  return server.graphs.get(graph);
}

const ROUTES = {
  "/knot": knot,
  "/query": query,
  "/shapes": (server, { turtle }) => (server.shapes = turtle, { action: "loaded" }),
  "/workflow/capabilities": (server) => ({ enabled: !!server.enforceWorkflows }),
  "/graphs": (server) => ({
    graphs: [...server.graphs].flatMap(([iri, { frozen, labels }]) => [
      { iri, source: null, lifecycle: frozen ? "frozen" : null, labels },
      ...frozen ? [{ iri, source: "archive", lifecycle: null, labels }] : [],
    ]),
  }),
  "/graph/create"(server, { graph }) {
    const created = !server.graphs.has(graph);
    if (created) server.graphs.set(graph, { labels: { kind: null } });
    return { created };
  },
  "/graph/label"(server, body) {
    const { kind = null, freshness = null, durability = null } = body;
    registered(server, body).labels = { kind, freshness, durability };
    return {};
  },
  "/graph/freeze"(server, body) {
    const graph = registered(server, body);
    if (graph.frozen) throw new Refusal(400, `${body.graph} is already frozen`);
    Object.assign(graph, { frozen: true, labels: { ...graph.labels, kind: "archive", durability: "backed" } });
    const facts = server.store.dump({ format: "nt", from_graph_name: namedNode(body.graph) });
    const hash = `sha256:${createHash("sha256").update(facts).digest("hex")}`;
    const [frozenInto, meta] = ["https://quipu.dev/ontology/frozenInto", "urn:quipu:graph:meta"].map(namedNode);
    server.store.add(quad(namedNode(body.graph), frozenInto, literal(hash), meta));
    return { graph: body.graph, pack: "/packs/window.pendant.db", content_hash: hash };
  },
  "/graph/thaw"(server, body) {
    const graph = registered(server, body);
    if (!graph.frozen) throw new Refusal(400, `${body.graph} is not frozen`);
    Object.assign(graph, { frozen: false, labels: { ...graph.labels, kind: "operational" } });
    return { graph: body.graph };
  },
  "/datasets"(server, { action, name, members }) {
    if (action === "remove") return { removed: server.datasets.delete(name) };
    if (action === "create") {
      if (members.length === 0) throw new Refusal(400, `dataset ${name} has no members`);
      if (!members.every((iri) => server.graphs.has(iri))) throw new Refusal(400, "a member resolves to no graph");
      server.datasets.set(name, members);
      return { created: name };
    }
    if (action !== "show") throw new Refusal(400, "unknown datasets action");
    if (!server.datasets.has(name)) throw new Refusal(400, `no such dataset: ${name}`);
    return { name, members: server.datasets.get(name).toSorted().map((graph) => ({ graph, ord: null })) };
  },
};

function scope(server, { query, graph, include_kinds = [] }) {
  const where = (test) => [...server.graphs].filter(([, graph]) => test(graph)).map(([iri]) => iri);
  const members = (iri) => iri === FROZEN_DATASET ? where((g) => g.frozen) : server.datasets.get(iri) ?? [iri];
  const isSeen = (iri) => !(server.missesArchives && server.graphs.get(iri)?.frozen);
  const terms = (list) => [...new Set(list.flatMap(({ value }) => members(value)))].filter(isSeen).map(namedNode);
  const { from } = new sparqljs.Parser().parse(query);
  if (from) return { default_graph: terms(from.default), named_graphs: terms(from.named) };
  const named = typeof graph === "string" ? members(graph).filter((iri) => !server.graphs.get(iri)?.frozen) : [];
  const graphs = [...named, ...where(({ labels }) => include_kinds.includes(labels.kind))];
  const root = graph === undefined ? [defaultGraph()] : [];
  return { default_graph: [...root, ...graphs.map(namedNode)], named_graphs: where(() => true).map(namedNode) };
}

function validAt({ store, validFrom }, time) {
  return time === undefined ? store : new Store(store.match().filter((fact) => validFrom.get(String(fact)) <= time));
}

/** quipu holds a triple once, however many of the default graphs hold it. Oxigraph by itself would not. */
function evaluate(store, sparql, { default_graph = [], named_graphs = [] }) {
  if (default_graph.length < 2) return store.query(sparql, { default_graph, named_graphs });
  const merged = namedNode("urn:stand-in:merged");
  store.update(
    `DROP SILENT GRAPH ${merged}; ${default_graph.map((graph) => `ADD SILENT ${graph} TO ${merged}`).join(";")}`,
  );
  return store.query(sparql, { default_graph: merged, named_graphs });
}

function query(server, body) {
  let result;
  try {
    result = evaluate(validAt(server, body.valid_at), body.query, scope(server, body));
  } catch (error) {
    throw new Refusal(400, `SPARQL parse error: ${error.message}`);
  }
  if (typeof result === "boolean") return { result };
  const json = (term) => toJson(term, server.shapes && body.verbose !== true);
  const page = result.slice(0, server.rowCap);
  const counted = { count: page.length, truncated: page.length < result.length };
  const { queryType, variables } = new sparqljs.Parser().parse(body.query);
  if (queryType !== "SELECT") {
    const triples = page.map((t) => ({
      subject: json(t.subject),
      predicate: json(t.predicate),
      object: json(t.object),
    }));
    return { triples, ...counted };
  }
  const rows = page.map((row) => Object.fromEntries([...row].map(([name, term]) => [name, json(term)])));
  const names = variables.flatMap((v) => v.value === "*" ? rows.flatMap(Object.keys) : (v.variable ?? v).value);
  return { variables: [...new Set(names)], rows, ...counted };
}

function toJson({ termType, value, datatype, language }, compact) {
  if (termType === "BlankNode") return `_:${value}`;
  if (termType === "NamedNode") {
    return compact ? value.replace("http://aegis.gastown.local/ontology/", "aegis:") : value;
  }
  if (language) return { value, lang: language };
  const type = datatype.value.split("#")[1];
  if (type === "integer" || type === "boolean") return JSON.parse(value);
  return type === "string" ? value : { value, datatype: datatype.value };
}
