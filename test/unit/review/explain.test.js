import { expect, test } from "vitest";
import { explain } from "../../../generator/review/explain/explain.ts";
import { parseObject, readCaller } from "../../../generator/review/explain/inputs.ts";
import { explanationText } from "../../../generator/review/explain/text.ts";
import { sampleModel } from "../../support/review.js";

const sample = sampleModel();

async function explained(client, name, args, { caller = {}, model = sample, ...more } = {}) {
  const sent = parseObject("--args", typeof args === "string" ? args : JSON.stringify(args), model);
  const question = {
    caller: readCaller(client, caller, model),
    kind: "tool",
    name,
    args: sent,
    given: {},
    env: {},
    ...more,
  };
  const explanation = await explain(model, question);
  return { ...explanation, text: explanationText(explanation) };
}

test("a refused check is shown with its values, its line and what would pass", async () => {
  const { reason, rule, text } = await explained("bot", "files__read", { path: "/data/globex/plan.md" });
  expect([reason, rule]).toEqual(["check_failed", "own-folder"]);
  expect(text).toMatch(
    /FAIL {2}check own-folder: .*\(sample\.yaml:\d+:\d+\)\n +path = "\/data\/globex\/plan\.md"\n +env\.DATA = "\/data"\n +caller\.tenant = "acme"/,
  );
  expect(text).toContain('It passes when path is a path within "/data/acme"');
});

test("all that stands in the way is shown, not only the first", async () => {
  const { reason, text } = await explained("desktop", "files__write", { path: "/etc/passwd" });
  expect(reason).toBe("insufficient_scope");
  expect(text).toMatch(/What would make it pass\n.*Get a token with files:write\.\n.*caller\.tenant is missing/);
});

test("each role is tried on its own, and the question is the one that the user would see", async () => {
  const caller = { scopes: ["deploy:prod"], roles: ["Payments", "Search"] };
  const { decision, role, message, steps } = await explained(
    "desktop",
    "ops__deploy",
    { project: "index", stage: "production" },
    { caller },
  );
  expect([decision, role, message]).toEqual(["confirm", "Search", 'ops__deploy: Deploy "index"?']);
  expect(steps.filter(({ step }) => step === "role")).toMatchObject([
    { id: "Payments", result: "fail" },
    { id: "Search", result: "pass" },
  ]);
});

test.each([
  ["nobody", "files__read", {}, "unknown_client", 'The catalog has "bot" and "desktop"'],
  ["bot", "read", {}, "no_policy", 'Did you mean "files__read"?'],
  ["bot", "files__move", {}, "tool_denied", "Nobody needs it."],
  ["bot", "ops__status", {}, "not_granted", "Add ops__status to clients.bot.tools."],
  ["desktop", "files__share", { doc: "d" }, "not_granted", "!files__share takes it back"],
  ["desktop", "ops__deploy", {}, "not_granted", "Hold the role Payments or Search"],
  ["bot", "files__read", { path: "/data/acme/a", raw: true }, "invalid_arguments", "Leave out raw"],
  ["desktop", "ops__status", '{"limit":50.00000000000000001}', "invalid_arguments", "more digits than can be compared"],
  ["bot", "files__share", { doc: "d" }, "check_unavailable", `--given '{"may-read":true}'`],
])("%s calling %s with %j is %s", async (client, name, args, reason, advice) => {
  expect(await explained(client, name, args)).toMatchObject({
    decision: "deny",
    reason,
    text: expect.stringContaining(advice),
  });
});

test("an authorizer's answer can be stubbed", async () => {
  const decision = async (answer) =>
    (await explained("bot", "files__share", { doc: "d" }, { given: { "may-read": answer } })).decision;
  expect([await decision(true), await decision(false)]).toEqual(["allow", "deny"]);
});

test("prompts and resources are explained as tools are", async () => {
  const caller = { scopes: ["files:read"] };
  const reason = async (kind, name, args = {}) => (await explained("desktop", name, args, { caller, kind })).reason;
  expect(await reason("prompt", "files__summary", { project: "payroll" })).toBe("check_failed");
  expect(await reason("resource", "docs://plans/a")).toBeUndefined();
  expect(await reason("resource", "docs://HR/a")).toBe("not_granted");
});

test("a variable that the answer depends on is never made up", async () => {
  const model = sampleModel({ test_env: undefined });
  await expect(explained("bot", "files__read", { path: "/x" }, { model })).rejects.toThrow("depends on DATA");
  expect(
    (await explained("bot", "files__read", { path: "/srv/acme" }, { model, env: { DATA: "/srv" } })).decision,
  ).toBe("allow");
  expect((await explained("bot", "files__search", { query: "a" }, { model })).args).toEqual({
    query: "a",
    tenant: "acme",
  });
});

const CLAIMS = {
  iss: "https://login.example.com/",
  aud: "https://mcp.example.com/mcp",
  exp: 4e9,
  sub: "ann",
  azp: "desktop-app",
  scp: "files:write",
  org: "acme",
  tid: "one",
};
const encoded = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");
const withToken = (claims) =>
  explained(
    "",
    "files__read",
    { path: "/data/acme/a" },
    { token: `${encoded({ alg: "RS256" })}.${encoded({ ...CLAIMS, ...claims })}.` },
  );

test("a token's claims are traced to what they become", async () => {
  const { decision, client, text } = await withToken({});
  expect([decision, client]).toEqual(["allow", "desktop"]);
  for (const line of [
    "The signature is not verified.",
    'claim org -> tenant = "acme"',
    'claim scp -> scopes = ["files:write"]',
  ]) {
    expect(text).toContain(line);
  }
});

test.each([{ exp: 1 }, { aud: "other" }, { iss: "https://other.example.com/" }, { tid: "two" }, { nbf: 4e9 }])(
  "a token with %j is refused, and the policy is still explained",
  async (claims) => {
    expect(await withToken(claims)).toMatchObject({ reason: "invalid_token", withValidToken: { decision: "allow" } });
  },
);

test("a token of an unknown OAuth client is refused", async () => {
  expect((await withToken({ azp: "other" })).reason).toBe("unknown_client");
});

test("a lenient client's arguments are shown as mended, and are checked as mended", async () => {
  const model = sampleModel({ "clients.desktop.lenient": true });
  const status = (args, more) => explained("desktop", "ops__status", args, more);
  const allowed = await status({ limit: "20", reason: "why not" }, { model });
  expect(allowed).toMatchObject({ decision: "allow", mended: expect.arrayContaining(["limit", "reason"]) });
  expect(allowed.text).toMatch(/once they are mended.*\n +mended = .*\n +the arguments = \{"limit":20\}/);
  const refused = await status({ limit: "60" }, { model });
  expect([refused.reason, refused.text]).toEqual(["check_failed", expect.stringContaining("limit = 60")]);
  expect(await status('{"limit":"50.000000000000000001"}', { model })).toMatchObject({ reason: "invalid_arguments" });
  expect((await status({ limit: "20" })).text).toMatch(/FAIL +arguments: .*lenient: true/);
});

test("the caller's issuer is shown where a check reads it", async () => {
  const model = sampleModel({ "status.checks": [{ caller: "issuer", equals: "corp" }] });
  const { decision, text } = await explained("desktop", "ops__status", {}, { model });
  expect([decision, text]).toEqual(["allow", expect.stringContaining('caller.issuer = "corp"')]);
});

test("the grant that is shown is the one that a record names", async () => {
  const model = sampleModel({ "clients.bot.tools": ["files__*", "files__read"] });
  const { text } = await explained("bot", "files__read", { path: "/data/acme/a" }, { model });
  expect(text).toContain("granted by files__read");
});
