import * as v from "valibot";
import { parseDurationSecs } from "../../host/clock.ts";
import { suggest } from "../../host/suggest.ts";
import { isObject, type JsonObject } from "../../seal/json.ts";
import { EFFECTS } from "../model/effect.ts";
import { PATTERN, TOKEN, TOKEN_GRAMMAR } from "../model/token.ts";
import { FIELD_PATH } from "../model/tool_definition.ts";
import { isToolName, isToolPattern, TOOL_NAME_GRAMMAR } from "../model/tool_name.ts";

/** The version of the policy file that this program reads. */
export const POLICY_VERSION = 1;

const MAX_EXPRESSION_CHARS = 16_384;
const MAX_REASON_CHARS = 500;
const MAX_LIMIT_CALLS = 1_000_000;
const MAX_QUORUM = 100;
const MAX_DEADLINE_SECS = 30 * 86_400;
const MAX_REPEAT = 10_000;
const OBJECT = "must be an object, in { }";
const DURATION = 'a duration such as "90s", "15m", "1h" or "7d"';

/** What a test may expect: a decision, or the code of a denial that a policy alone can cause. */
const EXPECTATIONS = [
  ...["allow", "deny", "purpose_exceeded", "needs_human", "spend_cap", "rate_limited"] as const,
  ...["policy_required", "no_lease"] as const,
];

function fields<const E extends v.ObjectEntries>(entries: E) {
  const known = Object.keys(entries);
  const explain = ({ expected, input }: v.StrictObjectIssue): string =>
    expected === "never"
      ? `is not a known key${suggest(String(input), known) || `; the keys here are ${known.join(", ")}`}`
      : "is missing";
  // Valibot takes a list for an object with no keys, which here would mean no agents or no restriction.
  return v.pipe(v.any(), v.check((input) => isObject(input), OBJECT), v.strictObject(entries, explain));
}

function optional<S extends v.GenericSchema>(schema: S, description: string) {
  return v.optional(v.pipe(schema, v.description(description)));
}

function count(max: number) {
  const message = `must be a whole number from 1 to ${max}`;
  return v.pipe(v.number(message), v.integer(message), v.minValue(1, message), v.maxValue(max, message));
}

const wellFormed = v.check((input: string) => input.isWellFormed(), "contains half of a surrogate pair");
const text = v.pipe(v.string("must be text, in double quotes"), wellFormed);
const name = v.pipe(text, v.regex(TOKEN, `must be ${TOKEN_GRAMMAR}`));
const pattern = v.pipe(text, v.regex(PATTERN, `must be ${TOKEN_GRAMMAR}, with * for any run of them`));
const toolName = v.pipe(text, v.check((input) => isToolName(input), `must be ${TOOL_NAME_GRAMMAR}`));
const toolPattern = v.pipe(
  text,
  v.check((input) => isToolPattern(input), `must be a name of ${TOOL_NAME_GRAMMAR}; * stands for any run of them`),
);
const fieldPath = v.pipe(text, v.regex(FIELD_PATH, "must be a path as `gate pins` shows it, with * for any one key"));
const listOf = <S extends v.GenericSchema>(item: S) => v.array(item, "must be a list, in [ ]");
const expression = v.pipe(
  v.string('must be an expression in double quotes, such as "true"'),
  wellFormed,
  v.maxLength(MAX_EXPRESSION_CHARS, `is longer than ${MAX_EXPRESSION_CHARS} characters`),
);
const duration = v.pipe(
  v.string(`must be ${DURATION}`),
  v.check((input) => parseDurationSecs(input) !== undefined, `must be ${DURATION}`),
);
const IDLE = `must be "none" or ${DURATION}`;
const USD = "must be a number of dollars, 0 or more";

function byName<S extends v.GenericSchema>(what: string, entry: S) {
  return v.pipe(
    v.any(),
    v.check((entries) => isObject(entries), OBJECT),
    v.check(
      (entries) => !["__proto__", "constructor", "prototype"].some((key) => Object.hasOwn(entries, key)),
      // Valibot would silently drop such an entry.
      `cannot contain ${what} named __proto__, constructor or prototype`,
    ),
    v.record(name, entry),
  );
}

/** An expression, or `true` as shorthand for the expression "true". */
const condition = v.pipe(
  v.union([v.literal(true), v.string()], "must be true, or an expression in double quotes"),
  v.transform(String),
  expression,
  // For the JSON Schema.
  v.metadata({ type: ["string", "boolean"], not: { const: false } }),
);
const effect = v.picklist(
  EFFECTS,
  ({ input }) => `must be one of ${EFFECTS.join(", ")}${suggest(String(input), EFFECTS)}`,
);
const sentence = v.pipe(
  text,
  v.minLength(1, "is empty"),
  v.maxLength(MAX_REASON_CHARS, `is longer than ${MAX_REASON_CHARS} characters`),
);
const words = v.pipe(sentence, v.regex(/^[^\s|]+([ |][^\s|]+)*$/, "must be words with one space or | between them"));

const program = fields({
  run: v.pipe(
    words,
    v.check((input) => /^[^ /*]+( |$)/.test(input), "must start with a program's name, without a directory or *"),
    v.check((input) => !/[ |]-/.test(input), 'cannot have flags; put them in "with"'),
    v.description('A program and its subcommands, such as "shipit deploy|rollback"'),
  ),
  with: optional(words, 'Arguments that must all be there, such as "-f|--force"'),
  unless: optional(
    v.pipe(words, v.check((input) => !input.includes(" "), "must have | between its arguments")),
    'Arguments that cancel the effect, such as "-n|--check"',
  ),
  effect,
  does: v.pipe(sentence, v.description('Completes "It ...", such as "deploys the shop"')),
  safer: optional(sentence, "A command to suggest in its place"),
});

const rule = fields({
  id: v.pipe(
    name,
    v.check((id) => !id.startsWith("gate:"), "cannot start with gate:, as the gate's own rules do"),
    v.description("Names the rule in denials and evidence"),
  ),
  tools: optional(
    v.pipe(
      listOf(toolPattern),
      v.minLength(1, "is empty, so the rule would do nothing; leave it out to cover every tool"),
    ),
    "The tools that the rule covers; every tool when absent",
  ),
  effects: optional(
    v.pipe(listOf(effect), v.minLength(1, "is empty, so the rule would do nothing; leave it out to cover every call")),
    "The rule covers only calls of shell and file tools that would have one of these effects",
  ),
  programs: optional(listOf(program), "Commands that have one of those effects, besides the ones that Heddle knows"),
  reason: optional(
    v.pipe(text, v.maxLength(MAX_REASON_CHARS, `is longer than ${MAX_REASON_CHARS} characters`)),
    "Shown to the caller, and kept in evidence, when the rule decides",
  ),
  require: optional(expression, "CEL: the call is denied when this is false"),
  deny: optional(condition, "CEL: the call is denied when this is true"),
  review: optional(condition, "CEL: when this is true, a person must approve these exact arguments"),
  by: optional(
    v.pipe(listOf(name), v.minLength(1, "is empty, so nobody could approve; leave it out to allow any approver")),
    "The approvers who may answer this rule's reviews; any of them when absent",
  ),
  quorum: optional(count(MAX_QUORUM), "How many different approvers must approve; one when absent"),
  deadline: optional(
    v.pipe(duration, v.check((input) => (parseDurationSecs(input) ?? 0) <= MAX_DEADLINE_SECS, "can be at most 30d")),
    "How long this rule's reviews stay open, and their answers last; 1h when absent",
  ),
  delegate: optional(
    v.boolean("must be true or false"),
    "Asks in the coding agent's own prompt instead of opening a review, where it is known to show that prompt",
  ),
  cost: optional(expression, "CEL: the dollars that the call takes from spend_cap"),
  limit: optional(
    fields({
      calls: count(MAX_LIMIT_CALLS),
      per: duration,
    }),
    'The most calls allowed in any period of this length, as in { "calls": 10, "per": "1h" }',
  ),
});

const journal = fields({
  keep: duration,
  mask: optional(listOf(text), "Names of fields whose values are masked, besides the usual secrets"),
});

/** A list of rules, in a policy file or in a workflow's state. */
export const RULES_SCHEMA = listOf(rule);

const workflow = fields({
  name: v.pipe(text, v.description("A defined workflow. Applying the file pins its newest version")),
  tools: v.pipe(
    listOf(toolPattern),
    v.minLength(1, "is empty, so no call would need a run"),
    v.description("The tools that the agent may use only through a run of it"),
  ),
  run: v.pipe(expression, v.description('CEL: the id of the call\'s run, such as "args.release"')),
});

const agent = fields({
  parent: optional(name, "The agent whose limits also apply to this one"),
  idle: optional(
    v.pipe(v.string(IDLE), v.check((input) => input === "none" || parseDurationSecs(input) !== undefined, IDLE)),
    `How long the lease lasts without a call: "none" or ${DURATION}`,
  ),
  tools: optional(listOf(toolPattern), "The tools that the agent may call. Nothing else grants anything"),
  dest: optional(listOf(pattern), "The destinations that its calls may name"),
  offline_tools: optional(listOf(toolPattern), "The tools that need no destination when dest is set"),
  irreversible: optional(listOf(toolPattern), "The tools whose every call needs a person's approval"),
  pin_ignore: optional(
    v.pipe(v.any(), v.check((input) => isObject(input), OBJECT), v.record(toolPattern, listOf(fieldPath))),
    'By MCP tool, the fields of its definition that may change, as in { "search": ["inputSchema.properties.since.default"] }',
  ),
  spend_cap: optional(
    v.pipe(v.number(USD), v.finite(USD), v.minValue(0, USD)),
    "The dollars that the agent and its descendants may spend in all",
  ),
  journal: optional(
    // A union gives no precise message, so only the JSON Schema, which is made with no input, uses one.
    v.lazy((input) => input === undefined ? v.union([duration, journal]) : isObject(input) ? journal : duration),
    'How long to keep the arguments of its calls and its descendants\': "30d", or { "keep": "30d", "mask": ["FIELD"] }',
  ),
  workflows: optional(listOf(workflow), "Tools whose every call must name a run that allows it"),
  rules: optional(RULES_SCHEMA, "Restrictions on calls. Their order does not matter, and the strictest wins"),
});

const test = fields({
  agent: name,
  tool: toolName,
  dest: optional(text, "The call's destination"),
  args: optional(v.custom<JsonObject>(isObject, OBJECT), "The call's arguments"),
  cwd: optional(text, "The directory that the call is made in"),
  run: optional(
    fields({ state: text, fields: v.optional(v.custom<JsonObject>(isObject, OBJECT)) }),
    "The state and the vouched fields of the run that the call names",
  ),
  repeat: optional(count(MAX_REPEAT), "Makes the call this many times, and checks the last verdict"),
  expect: v.picklist(
    EXPECTATIONS,
    ({ input }) => `must be one of ${EXPECTATIONS.join(", ")}${suggest(String(input), EXPECTATIONS)}`,
  ),
  rule: optional(name, "The rule that must decide"),
});

/** The one validator of the policy file, from which its JSON Schema is made too. */
export const POLICY_SCHEMA = fields({
  $schema: optional(text, "Where an editor finds this schema"),
  version: optional(v.literal(POLICY_VERSION, `must be ${POLICY_VERSION}`), "The version of the format"),
  agents: v.pipe(byName("an agent", agent), v.description("What each agent may do, by its id")),
  approvers: optional(
    byName("an approver", listOf(text)),
    "The people who sign approvals, each with a list of public keys. Once it is set, no unsigned approval counts",
  ),
  notify: optional(
    v.pipe(
      v.array(text, 'must be a list of a program and its arguments, such as ["/usr/local/bin/page-me"]'),
      v.minLength(1, "must name a program"),
      v.check(([program = ""]) => /^([/\\]|[a-z]:|[^/\\]+$)/i.test(program), "must give its program's path in full"),
    ),
    "A program and its arguments, run with each new review as JSON on its standard input",
  ),
  tests: optional(listOf(test), "Calls and their verdicts. A file whose tests fail is not applied"),
});

/** A policy file as it is written. */
export type PolicyFile = v.InferOutput<typeof POLICY_SCHEMA>;

/** One agent of a policy file. */
export type AgentEntry = v.InferOutput<typeof agent>;

/** One rule of a policy file. */
export type RuleEntry = v.InferOutput<typeof rule>;

/** One test of a policy file. */
export type PolicyTest = v.InferOutput<typeof test>;
