import { printable } from "../../diagnostics/wording.js";
import { entryPointTests } from "../../evidence/cases/entry-points.js";
import { PADDING } from "../../evidence/cases/large.js";
import type { Plan } from "../../evidence/plan.js";
import type { Model } from "../../model/model.js";
import { literal } from "../code/literal.js";
import { GENERATED_NOTICE } from "../code/source-file.js";
import { fillTemplate } from "../template.js";
import { Callers } from "./callers.js";

/** `test/entry-points.test.js`: a sample of the plan's cases, for the `bin` and for each export. */
export function entryPointsText(model: Model, plan: Plan): string {
  const callers = new Callers();
  const samples = entryPointTests(model, plan).map(({ title, upstream, claims, case: testCase }) => ({
    title: printable(title),
    upstream,
    claims,
    testCase: { ...testCase, caller: callers.codeFor(testCase.caller) },
  }));
  const servers = new Map([...model.upstreams.keys()].map((name): [string, string[]] => [name, []]));
  for (const { kind, upstream, upstreamName } of model.items) {
    if (kind === "tool") servers.get(upstream)?.push(upstreamName);
  }
  return fillTemplate("package/test/entry-points.test.js", {
    notice: GENERATED_NOTICE,
    env: literal(plan.env),
    samples: literal(samples).replaceAll(`${PADDING}"`, '" + padding'),
    padding: PADDING.length,
    callers: callers.declarations.join("\n"),
    needsHelper: callers.needsHelper,
    servers: literal([...servers].map(([upstream, tools]) => ({ upstream, tools }))),
  });
}
