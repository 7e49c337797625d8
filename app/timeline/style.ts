import { EVENT_KINDS } from "./event.ts";

const FILTERS = EVENT_KINDS.map((kind) =>
  `nav:has(#${kind}:checked) ~ .has-${kind} { display: block }
nav:has(#${kind}:not(:checked)) ~ .rows .${kind} { display: none }`
);

/** The page's whole style. Its filters are CSS too, so that the page needs no script and can forbid every one. */
export const STYLE = `
:root { color-scheme: light dark; --dim: light-dark(#5b6470, #9aa4b1); --line: light-dark(#d9dee4, #39414b);
  --paper: light-dark(#fff, #15181c); --card: light-dark(#f5f7f9, #1e2329); --allow: light-dark(#17713a, #6fd392);
  --deny: light-dark(#b3261e, #ff8d85); --control: light-dark(#8a5300, #f2bd5c); --approval: light-dark(#6b3fc4, #bda2ff);
  --step: light-dark(#0b5cad, #7db9ff); --mono: 12px/16px ui-monospace, Menlo, Consolas, monospace }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1180px; margin: 0 auto; padding: 24px; background: var(--paper);
  overflow-wrap: anywhere }
h1 { margin: 0; font-size: 26px } h2 { margin: 32px 0 8px; font-size: 18px; border-bottom: 1px solid var(--line) }
p, small { color: var(--dim) } p { margin: 6px 0 } small { font-size: 13px }
pre { font: var(--mono); white-space: pre-wrap; margin: 0; padding: 12px; background: var(--card); border-left: 4px solid }
.figures { display: flex; flex-wrap: wrap; gap: 10px; margin-top: 16px }
.figures div { background: var(--card); border-radius: 6px; padding: 8px 16px; font-size: 13px }
.figures b { display: block; font-size: 21px }
.allow b, .active, .verified { color: var(--allow) } .deny b, .killed, .failed { color: var(--deny) }
.control b, .paused, .consistent, .partial { color: var(--control) } .approval b { color: var(--approval) } .step b { color: var(--step) }
.lease { border-left: 2px solid var(--line); padding: 1px 10px }
summary { cursor: pointer; padding: 4px 0 }
svg { overflow: visible; margin-left: 12px; max-width: 100%; height: auto; font: var(--mono); text-anchor: middle; dominant-baseline: central }
svg text { fill: var(--dim) } svg .state { fill: CanvasText; font-weight: bold } svg .taken text { fill: CanvasText }
polyline { fill: none; stroke: var(--dim); stroke-dasharray: 3 3 } .taken polyline { stroke: var(--step); stroke-dasharray: none; stroke-width: 2 }
rect { fill: var(--card); stroke: var(--line) } .visited rect { stroke: var(--step) }
.current rect { fill: light-dark(#ffefbd, #4a3d12); stroke: var(--control); stroke-width: 2 }
nav { position: sticky; top: 0; z-index: 1; background: var(--paper); padding: 8px 0; border-bottom: 1px solid var(--line) }
nav label { margin-right: 16px; white-space: nowrap; cursor: pointer }
.rows { display: none; content-visibility: auto; contain-intrinsic-block-size: auto 6000px; margin: 0; padding: 0; font-size: 13px }
.rows li { display: grid; grid-template-columns: 11.5em 13em 10em 1fr 5em; gap: 0 10px; padding: 3px 6px; border-bottom: 1px solid var(--line) }
.rows code { font: var(--mono); white-space: pre-wrap } .rows div small { display: block }
.rows b { font-weight: 600 } .rows time, .rows small { font-variant-numeric: tabular-nums; color: var(--dim) }
.rows li > small { text-align: right } .rows .step, .rows .control, .rows .approval { background: var(--card) }
.inferred { font-style: italic } .inferred b::before { content: "inferred: "; font-weight: normal } .outcome b { font-weight: normal }
${FILTERS.join("\n")}
@media (max-width: 860px) { .rows li { grid-template-columns: 11.5em 1fr } .rows b, .rows small { grid-column: 1 / -1 }
  .rows small:last-child { text-align: left } }
@media print { .rows { content-visibility: visible } nav { display: none } }
`;
