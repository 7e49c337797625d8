// The guide that `prime` prints for an agent that is about to use workflows.

/** The guide's sections, by heading. `$` stands for the name that the program was called by. */
const SECTIONS: Record<string, string> = {
  "Purpose": `$ moves runs through the steps of a declared workflow. Each step is signed by the agent that took it and
appended to a log, so anyone with the public keys can check later who did what.`,
  "Concepts": `- A **workflow** names its states and the steps between them.
- A **run** is one piece of work that follows a workflow, from its initial state to a terminal one.
- An **agent** signs with its own key, which is made on first use.`,
  "Commands": `- \`$ status [RUN] [--json]\` lists runs. With --json it also gives the steps that can be taken now.
- \`$ start WORKFLOW RUN --agent NAME\` starts a run.
- \`$ advance RUN --step STEP --agent NAME\` takes one step.
- \`$ history RUN\` shows who took each step.
- \`$ define FILE\` records a workflow.`,
  "Rules": `- Sign only as yourself, and take a step only once its work is done.
- Never edit the log or copy a key.
- A step may be restricted to certain agents or need a person's approval. If it is refused, report that and wait.`,
  "Retries and failures": `- Give \`advance\` --from STATE and --once KEY, so that a retry cannot take a second step.
- Exit 2 means that nothing was recorded. The message says why.
- \`$ cancel RUN --agent NAME --reason TEXT\` ends a run that cannot go on.`,
  "Export and verification": `- \`$ export\` sends new records to the graph, and \`$ query SPARQL\` reads it.
- \`$ verify RUN\` checks a run's signatures from the graph alone.`,
};

/** The headings of the guide, in order. */
export const PRIMER_HEADINGS: readonly string[] = Object.keys(SECTIONS);

/** Some sections of the guide, as Markdown. */
export function primerText(programName: string, headings: readonly string[]): string {
  return headings.map((heading) => `## ${heading}\n\n${SECTIONS[heading]?.replaceAll("$", programName)}`).join("\n\n");
}
