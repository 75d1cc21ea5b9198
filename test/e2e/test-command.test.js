// `gatewright test`, and `npm test` in the package that the same catalog generates.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { catalogOf, ownTenant, text, tool } from "../support/evidence.js";
import { ROOT, run, workspace } from "../support/workspace.js";

const sound = catalogOf({ read: tool({ tenant: text }, { checks: [ownTenant] }) });
const lineOf = (space, word) =>
  1 +
  space
    .read("catalog.yaml")
    .split("\n")
    .findIndex((line) => line.includes(word));

test.each(readdirSync(join(ROOT, "catalogs")))("catalogs/%s passes, with every mutant killed", async (name) => {
  const catalog = join(ROOT, "catalogs", name, "catalog.yaml");
  const { cases, mutants } = JSON.parse(
    (await workspace().must("test", catalog, "--mutate", "--format", "json")).stdout,
  );
  expect([cases.passed, mutants.killed]).toEqual([cases.total, mutants.total]);
  expect(mutants.total).toBeGreaterThan(0);
});

test("a redundant rule fails the run at its place, and names the rule that covers it", async () => {
  const checks = [
    { id: "narrow", arg: "id", one_of: ["a"] },
    { id: "wide", arg: "id", one_of: ["a", "b"] },
  ];
  const space = workspace({ "catalog.yaml": catalogOf({ open: tool({ id: text }, { checks }) }) });
  const { status, stdout } = await space.cli("test", "catalog.yaml", "--mutate", "--junit", "junit.xml");
  const [, place, coverPlace] =
    /^catalog.yaml:(\d+):\d+: survived: docs__open without the check "wide"\n.* the check "narrow" \(catalog.yaml:(\d+):/.exec(
      stdout,
    );
  expect(status).toBe(1);
  // Each check's place is its opening brace, on the line before its id.
  expect([place, coverPlace].map(Number)).toEqual([lineOf(space, '"wide"') - 1, lineOf(space, '"narrow"') - 1]);
  expect(space.read("junit.xml")).toMatch(/<testsuite name="mutants" tests="\d+" failures="1"/);
});

describe("an example that the policy contradicts", async () => {
  const name = 'nobody reads <b>"globex"</b> & ]]>';
  const example = { name, client: "bot", tool: "docs__read", args: { tenant: "globex\u0007" }, expect: "check_failed" };
  const space = workspace({ "catalog.yaml": catalogOf({ read: tool({ tenant: text }) }, { examples: [example] }) });
  const { status, stdout } = await space.cli("test", "catalog.yaml", "--mutate", "--junit", "reports/junit.xml");

  test("fails the run before any mutant", () => {
    expect(status).toBe(1);
    expect(stdout).toContain('decision: expected "deny", got "allow"');
    expect(stdout).toContain("No mutant was run");
    expect(stdout).not.toContain("\u0007");
  });

  test("is the one failure in JUnit, where its text stays text", () => {
    const xml = space.read("reports/junit.xml");
    const [, total] = /^(\d+) cases/m.exec(stdout);
    expect(xml).toContain(`<testsuites name="gatewright" tests="${total}" failures="1"`);
    expect(xml.match(/<testcase /g)).toHaveLength(Number(total));
    expect(xml).toMatch(
      /name="nobody reads &#60;b&#62;&#34;globex&#34;[^"]*" file="catalog.yaml" line="\d+"[^>]*><failure /,
    );
    const outsideMarkup = xml.replace(/<\??\/?(xml|testsuites?|testcase|failure)( \w+="[^"<]*")*[/?]?>|&#\d+;|\n/g, "");
    expect(outsideMarkup).not.toMatch(/[<>&\p{Cc}]/u);
    expect(xml).not.toContain("\u0007");
  });
});

test.each([
  ["a catalog with an error", ["broken.yaml"], 1, "unknown-scope"],
  ["a missing catalog", ["absent.yaml"], 2, "absent.yaml"],
  ["a report that cannot be written", ["catalog.yaml", "--junit", "catalog.yaml/junit.xml"], 2, "cannot write"],
])("%s is told plainly", async (_, args, wanted, cause) => {
  const broken = catalogOf({ read: tool({}, { scopes: ["raed"] }) });
  const { status, output } = await workspace({ "catalog.yaml": sound, "broken.yaml": broken }).cli("test", ...args);
  expect([status, output]).toEqual([wanted, expect.stringContaining(cause)]);
  expect(output).not.toMatch(/^\s+at /m);
});

test("npm test in a generated package passes the command's cases and its own, with no secret or server", async () => {
  const space = workspace();
  const catalog = join(ROOT, "test/support/every-rule/catalog.yaml");
  await space.must("generate", catalog, "--out", "gateway");
  const { cases } = JSON.parse((await space.must("test", catalog, "--format", "json")).stdout);
  const env = { NODE_OPTIONS: "--test-reporter=tap" };
  const { status, stdout } = await run("npm", ["test"], { cwd: space.path("gateway"), env });
  expect([status, stdout.match(/^# (fail|skipped) \d+$/gm)]).toEqual([0, ["# fail 0", "# skipped 0"]]);
  // A case lies in a suite and in a group. The package's own tests are less deep.
  expect(stdout.match(/^ {8}ok \d+ - /gm)).toHaveLength(cases.total);
  expect(stdout).toMatch(/^ok \d+ - the program$/m);
});
