import { describe, expect, test } from "vitest";
import { diffModels } from "../../../generator/review/diff/diff.ts";
import { HOOKS, LOCK, sampleModel } from "../../support/review.js";

const changes = async (old, now) => (await diffModels(sampleModel(old), sampleModel({ ...old, ...now }))).changes;
const effectsOf = (list) => list.map(({ effect }) => effect);

test("a pinned schema that takes more widens", async () => {
  const lock = structuredClone(LOCK);
  lock.upstreams.ops.tools[0].inputSchema.properties.verbose = { type: "boolean" };
  expect((await diffModels(sampleModel(), sampleModel({}, { lock }))).changes).toMatchObject([
    { effect: "widens", example: { old: { reason: "invalid_arguments" }, new: { decision: "allow" } } },
  ]);
});

test("two expressions are compared by the texts that they take", async () => {
  expect(effectsOf(await changes({}, { "search.checks.0.matches": "[a-z][a-z]*" }))).toEqual([]);
  expect(effectsOf(await changes({}, { "search.checks.0.matches": "[a-z0-9]+" }))).toEqual(["widens"]);
});

test("a variable in place of a value is undecided, whatever test_env says", async () => {
  expect(effectsOf(await changes({}, { "status.checks.0.max": "${env.MOST}", "test_env.MOST": 50 }))).toEqual([
    "undecided",
  ]);
});

test("dropping a caller's value from a list lets in the callers who lack it", async () => {
  const listing = (...one_of) => ({ "search.set": undefined, "search.checks": [{ arg: "query", one_of }] });
  const [gain] = await changes(listing("a", "${caller.tenant}"), listing("a"));
  expect([gain.effect, gain.who, gain.example.caller.tenant]).toEqual(["widens", ["desktop"], undefined]);
});

test("a subfolder widens if it leaves an exception behind", async () => {
  const folder = (within) => ({ "checks.own-folder": { arg: "path", within, except: ["secret/**"] } });
  expect(effectsOf(await changes(folder("/data"), folder("/data/secret")))).toContain("widens");
  expect(effectsOf(await changes(folder("/data"), folder("/data/public")))).toEqual(["narrows", "narrows"]);
});

test("removing a role widens where it replaced what the token says", async () => {
  const [gain] = await changes({ "roles.Search.attributes.tenant": "acme" }, { "clients.desktop.roles.1": undefined });
  expect(gain).toMatchObject({ effect: "widens", subject: "tool files__read", who: ["desktop as Search"] });
});

test("a new role widens for those whom another role held to one tenant", async () => {
  const old = { "roles.Search.attributes.tenant": "acme", "roles.Guest": {} };
  const [gain] = await changes(old, { "clients.desktop.roles.2": "Guest" });
  expect(gain).toMatchObject({ effect: "widens", who: ["desktop as Guest and Search"] });
});

test("another value in set is undecided, and the example shows what the upstream gets", async () => {
  expect((await changes({}, { "search.set.tenant": "globex" })).find(({ who }) => who.includes("bot"))).toMatchObject({
    effect: "undecided",
    example: { old: { args: { tenant: "acme" } }, new: { args: { tenant: "globex" } } },
  });
});

test("a key's attribute matters where it only chooses the upstream's folder", async () => {
  const old = {
    "upstreams.files.command.1": "/data/${caller.tenant}",
    "clients.bot.tools": ["ops__status", "files__search"],
    "search.set": undefined,
  };
  expect(await changes(old, { "clients.bot.attributes.tenant": "globex" })).toMatchObject([
    { effect: "undecided", subject: "tool files__search", summary: "the upstream gets something else" },
  ]);
});

test("an authorizer may answer otherwise at another address, or when told of other attributes", async () => {
  for (const edits of [
    { "authorizers.pdp.url": "https://other.example.com/" },
    { "clients.bot.attributes.projects": ["a"] },
  ]) {
    expect((await changes({}, edits)).at(-1)).toMatchObject({ effect: "undecided", subject: "tool files__share" });
  }
});

test("a looser rule that no client can feel is told, and does not widen", async () => {
  expect(await changes({ "clients.desktop.tools.2": undefined }, { "status.checks.0.max": 60 })).toMatchObject([
    { effect: "neutral", subject: "tool ops__status" },
  ]);
});

describe("hooks", () => {
  const example = (query, expect) => ({ name: query, client: "bot", tool: "files__search", args: { query }, expect });
  const examples = [example("abc", "allow"), example("abcdefg", "check_failed")];
  const hooked = (hooks, edits) =>
    sampleModel({ hooks: "hooks.ts", "search.checks.1": { custom: "isShort" }, examples, ...edits }, { hooks });

  test("a first custom check narrows, and layout is no change", async () => {
    expect((await diffModels(sampleModel(), hooked(HOOKS))).widens).toBe(false);
    expect(
      (await diffModels(hooked(HOOKS), hooked(`// Short ones.\n${HOOKS.replace("=>", "=>\n  ")}`))).changes,
    ).toEqual([]);
  });

  test("changed code is undecided, or widens if an example shows it", async () => {
    const effects = async (limit) =>
      effectsOf((await diffModels(hooked(HOOKS), hooked(HOOKS.replace("5", limit)))).changes);
    expect(await effects("4")).toEqual(["undecided", "undecided"]);
    expect(await effects("9")).toContain("widens");
  });

  test.each([
    ["(args) => !args.query", false],
    ["(args, caller) => args.query === caller.tenant", false],
    ["(args, { tenant: own }) => args.query === own", false],
    ["(args, caller) => caller.scopes.size < 2", true],
    ["(args, { ...all }) => all.scopes.size < 2", true],
    ["(args, caller) => Object.values(caller).length < 9", true],
    ["(args, caller) => caller.valueOf().scopes.size < 2", true],
    ["(...given) => given[1].scopes.size < 2", true],
    ["function () { return arguments[1].scopes.size < 2; }", true],
  ])("a new scope leaves %s in doubt: %s", async (code, widens) => {
    const hooks = `export const isShort = ${code};`;
    expect((await diffModels(hooked(hooks), hooked(hooks, { "scopes.audit": {} }))).widens).toBe(widens);
  });
});

test("a looser check inside a branch is shown by a call that takes the branch", async () => {
  const named = (matches) => ({ "deploy.checks": [], "deploy.when.0.checks": [{ arg: "project", matches }] });
  expect(await changes(named("(web|api)-[a-z]+"), named("(web|api|db)-[a-z]+"))).toMatchObject([
    { effect: "widens", example: { args: { stage: "production", project: expect.stringMatching(/^db-/) } } },
  ]);
});

test("an entry for a URI that another entry denies gives nothing until the denial goes", async () => {
  const shadowed = { "upstreams.files.resources.docs://keys/one": { scopes: [], checks: [] } };
  expect(await changes(shadowed, {})).toEqual([]);
  expect(await changes(shadowed, { "upstreams.files.resources.docs://keys/*": undefined })).toContainEqual(
    expect.objectContaining({ effect: "widens", subject: "resource docs://keys/one" }),
  );
});

test("with ignore_case, another case is no change and another spelling is", async () => {
  const equal = (equals) => ({ "search.checks": [{ arg: "query", equals, ignore_case: true }] });
  expect(await changes(equal("strasse"), equal("STRASSE"))).toEqual([]);
  expect(effectsOf(await changes(equal("strasse"), equal("straße")))).toContain("widens");
});

test.each([
  ["[a-z]{1,40}", "[a-z]{1,41}", "a".repeat(41)],
  ["[a-zA-Z]+", "(?i)[a-z]+", "ſ"],
  [".+", "(?s).+", "\n"],
  ["tmp\\b.*", "tmp.*", "tmpa"],
  ["${caller.tenant}-\\d", "${caller.tenant}-[\\d~]", "acme-~"],
])("%s made %s is shown to widen by the text %j", async (old, now, query) => {
  const found = await changes({ "search.checks.0.matches": old }, { "search.checks.0.matches": now });
  expect(found[0]).toMatchObject({ effect: "widens", example: { args: { query }, old: { reason: "check_failed" } } });
});

test("expressions that are too large to compare are undecided", async () => {
  const matching = (letters) => ({ "search.checks.0.matches": `[${letters}]*a[${letters}]{24}` });
  expect(effectsOf(await changes(matching("abc"), matching("ab")))).toContain("undecided");
});

test("a client that becomes lenient is shown a call that it gains", async () => {
  expect(await changes({}, { "clients.bot.lenient": true })).toMatchObject([
    { effect: "widens", example: { client: "bot", old: { reason: "invalid_arguments" }, new: { decision: "allow" } } },
  ]);
});
