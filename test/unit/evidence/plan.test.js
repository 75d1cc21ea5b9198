import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { loadDefinition } from "../../../generator/emit/load.ts";
import { emitSuites } from "../../../generator/emit/suites/index.ts";
import { planSuites } from "../../../generator/evidence/plan.ts";
import { runPlan } from "../../../generator/testing/run.ts";
import { catalogOf, modelOf, ownTenant, runSuites, testsOf, text, tool } from "../../support/evidence.js";
import * as random from "../../support/random-catalogs.js";

/** The values of `value` that the suites expect to be allowed, and those that a check must refuse. */
function valuesTried(schema, check) {
  const source = catalogOf({ it: tool({ value: schema }, { checks: [{ arg: "value", ...check }] }) });
  delete source.clients.desktop;
  const cases = testsOf(planSuites(modelOf(source))).map((each) => each.case);
  const having = (reason) => cases.filter((each) => each.expect.reason === reason).map(({ args }) => args.value);
  return { allowed: having(undefined), refused: having("check_failed") };
}

describe("each operator gets witnesses and near misses", () => {
  const list = { type: "array", items: text };
  test.each([
    [text, { equals: "${caller.tenant}" }, ["acme"], ["other-tenant", "acme-2", "acm", "ACME", undefined]],
    [text, { one_of: ["a1", "b1"], ignore_case: true }, ["a1", "b1", "A1"], ["a1-2", "unlisted"]],
    [text, { none_of: ["main", "prod"] }, ["main-2"], ["main", "prod", undefined]],
    [{}, { equals: 5 }, [5], [4, 6, "5", null]],
    [list, { includes: "x" }, [["x"]], [[], ["x-2"], ["X"]]],
    [text, { matches: "v[0-9]" }, ["v1"], ["other v1", "v1\nother", "V1"]],
    [{ type: "integer" }, { min: 1, max: 10 }, [1, 10], [0, 11]],
    [{ type: "number" }, { max: 1, optional: true }, [1, undefined], [2, 1.015625]],
    [
      text,
      { within: "/data/${caller.tenant}", except: ["**/.env"] },
      ["/data/acme/sample.txt", "/data/acme"],
      ["/data/acme-2/sample.txt", "/data/acme/../other/sample.txt", "data/acme/sample.txt", "/data/acme/SUB/.ENV"],
    ],
    [
      text,
      { hosts: ["example.com"] },
      ["https://example.com/sample"],
      ["https://notexample.com/sample", "https://example.com@other.example/sample", "http://example.com/sample"],
    ],
    [
      text,
      { domains: ["example.com"] },
      ["someone@example.com"],
      ["someone@example.com.other.example", "someone@other.example,someone@example.com"],
    ],
    [list, { arg: "value[*]", one_of: ["a"] }, [["a"]], [["a", "unlisted"], ["unlisted", "a"], [], undefined]],
  ])("%j with %j", (schema, check, allowed, refused) => {
    expect(valuesTried(schema, check)).toEqual({
      allowed: expect.arrayContaining(allowed),
      refused: expect.arrayContaining(refused),
    });
  });
});

test("a resource is tried under other spellings of its URI", async () => {
  const source = catalogOf({});
  const open = { scopes: ["read"], checks: [] };
  source.upstreams.docs.resources = { "wiki://*": open, "wiki://hr/*": { deny: "Personal data." } };
  source.clients.bot.resources = ["wiki://*"];
  const refused = testsOf(planSuites(modelOf(source))).map((each) => [each.case.resource, each.case.expect.reason]);
  expect(refused).toContainEqual(["wiki://sample/../../sample", "no_policy"]);
  expect(refused).toContainEqual(["WIKI://HR/SAMPLE", "tool_denied"]);
  expect((await runSuites(modelOf(source))).failures).toEqual([]);
});

describe("where no allowed call can be built", () => {
  const input = {
    type: "object",
    properties: { pair: { ...text, pattern: "^(\\d)x\\1$" }, tenant: text },
    required: ["pair"],
  };
  const source = catalogOf({ twice: tool({}, { input, checks: [ownTenant] }) });

  test("a case fails and asks for an example", async () => {
    const { failures } = await runSuites(modelOf(source));
    expect(failures).toMatchObject([
      { group: "docs__twice", failure: { message: expect.stringContaining("`examples`") } },
    ]);
    expect(emitSuites(modelOf(source)).get("test/upstream-docs.test.js")).toContain("throw new Error(");
  });

  test("the example becomes the call that the other cases start from", async () => {
    const example = { name: "a pair", client: "bot", tool: "docs__twice", args: { pair: "7x7", tenant: "acme" } };
    const run = await runSuites(modelOf({ ...source, examples: [{ ...example, expect: "allow" }] }), { mutate: true });
    expect([run.failures, run.survivors]).toEqual([[], []]);
    expect(run.cases.map(({ title }) => title)).toContain("desktop is refused by own-tenant when tenant is missing");
  });
});

describe("a branch", () => {
  const properties = { mail: text, count: { type: "integer" } };
  const runWith = (policy) => runSuites(modelOf(catalogOf({ it: tool(properties, policy) })), { mutate: true });

  test("that no call can take fails at its place, and is not passed over", async () => {
    const when = [{ if: { arg: "count", min: 10 }, confirm: "So many?" }];
    const { failures } = await runWith({ checks: [{ arg: "count", max: 5 }], when });
    expect(failures).toMatchObject([{ title: "has a call to which if:count.min applies" }]);
  });

  test("is reached although entering it breaks another rule", async () => {
    const when = [{ if: { caller: "subject", equals: "root" }, checks: [{ arg: "count", max: 5 }] }];
    const { failures, survivors } = await runWith({ checks: [{ arg: "mail", matches: "${caller.subject}@.+" }], when });
    expect([failures, survivors]).toEqual([[], []]);
  });
});

test("a variable that rules read needs test_env, and any other does not", async () => {
  const source = catalogOf({ read: tool({ path: text }, { checks: [{ arg: "path", within: "${env.ROOT}" }] }) });
  source.gateway = { name: "env", url: "https://${env.HOST}:${env.PORT}/mcp", origins: ["${env.APP}"] };
  source.issuers.corp.url = "${env.ISSUER}";
  source.upstreams.docs.url = "${env.DOCS}";
  const { failures } = await runSuites(modelOf(source));
  expect(failures.map(({ failure }) => failure.message)).toEqual([expect.stringContaining("Add ROOT to `test_env`")]);
  expect((await runSuites(modelOf({ ...source, test_env: { ROOT: "/data" } }))).failures).toEqual([]);
});

test("the suites do not depend on the order of the catalog's keys", () => {
  const tools = { a: tool({ tenant: text, z: text }, { checks: [ownTenant] }), b: tool({}) };
  const reversed = (value) => {
    if (typeof value !== "object" || Array.isArray(value)) return value;
    return Object.fromEntries(
      Object.entries(value)
        .reverse()
        .map(([key, member]) => [key, reversed(member)]),
    );
  };
  tools.a.input.required = ["z", "tenant"];
  expect(emitSuites(modelOf(reversed(catalogOf(tools))))).toEqual(emitSuites(modelOf(catalogOf(tools))));
});

test("the gateway does what the suites expect of it, on random catalogs", async () => {
  for (const [index, catalog] of fc.sample(random.catalogs, { seed: 11, numRuns: 12 }).entries()) {
    for (const client of Object.values(catalog.clients)) client.lenient = index % 2 === 1;
    const model = random.modelOf(catalog);
    const { cases } = await runPlan(model, await loadDefinition(model), planSuites(model), false);
    // A random policy may contradict itself in ways that the compiler does not see.
    expect(cases.filter(({ failure }) => failure && !failure.message.includes("Add one under `examples`"))).toEqual([]);
    expect(cases.length).toBeGreaterThan(50);
  }
});
