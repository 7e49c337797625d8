/** What a call can do that a rule may select. */
export const EFFECTS = ["discard", "outside", "secret", "destroy", "publish", "download-run", "root"] as const;

/** One of {@link EFFECTS}. */
export type EffectName = typeof EFFECTS[number];

/** The most effects that one call carries. The analyser merges any more, so that no name is lost. */
export const MAX_EFFECTS = 64;

/** The most targets that one effect lists. */
export const MAX_TARGETS = 256;

/** The longest target or description. */
export const MAX_EFFECT_CHARS = 4096;

/** One thing that a call would do. It quotes the call's arguments, so it must stay out of evidence. */
export interface Effect {
  readonly name: EffectName;
  /** What it would act on: absolute paths, or names such as a branch or a bucket. Empty when unknown. */
  readonly targets: readonly string[];
  /** Completes "It ...", as in "discards uncommitted changes in src/app.py and 2 more files". */
  readonly does: string;
  /** A command that reaches the same goal with less risk. */
  readonly safer?: string;
}

/** The names of some effects, once each, in the order of {@link EFFECTS}. */
export function effectNames(effects: readonly Effect[] = []): EffectName[] {
  return EFFECTS.filter((name) => effects.some((effect) => effect.name === name));
}

/** An effect as one or two sentences. The text comes from an agent, so escape it wherever it is shown. */
export function describeEffect({ does, safer }: Effect): string {
  return `It ${does}.${safer === undefined ? "" : ` Safer: \`${safer}\`.`}`;
}
