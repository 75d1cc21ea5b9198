// What `report` and `explain` say, against what a running gateway records and answers.
import { SignJWT, UnsecuredJWT } from "jose";
import { expect, test } from "vitest";
import { explain } from "../../generator/review/explain/explain.ts";
import { eventually, modelOf, OWN_TENANT, startGateway, tool } from "../support/gateway.js";
import { workspace } from "../support/workspace.js";

const TOOLS = {
  read: tool({ tenant: "string" }, { checks: [OWN_TENANT] }),
  broken: tool(),
  forgotten: tool({ tenant: "string" }, { checks: [OWN_TENANT] }),
};
const lock = { version: 1, upstreams: { up: { tools: [], prompts: [{ name: "brief" }, { name: "idle" }] } } };
const open = { scopes: ["read"], checks: [] };

function edit(catalog) {
  Object.assign(catalog.upstreams.up, {
    prompts: { brief: open, idle: open },
    resources: { "docs://read/*": open, "docs://watched/*": open, "docs://idle/*": open },
  });
  Object.assign(catalog.clients.bot, { prompts: ["brief", "idle"], resources: ["docs://*"] });
  catalog.roles = { Staff: { tools: ["read"] }, Guest: { tools: ["read"] } };
  Object.assign(catalog.clients.app, { tools: [], roles: ["Staff", "Guest"] });
}

test("report reads every kind of line that a gateway writes", async () => {
  const space = workspace({ "catalog.lock.json": lock });
  const disk = { text: "", isFull: false };
  const write = (lines) => {
    if (disk.isFull) throw new Error("No space left");
    disk.text += lines;
  };
  const g = await startGateway(TOOLS, { lock, edit, audit: { write } });
  const session = await g.session();
  await g.rpc("tools/list");
  await g.call("read", { tenant: "acme" }, { as: await g.token({ roles: ["Staff"] }) });
  await session.call("read", { tenant: "globex" });
  await g.rpc("prompts/get", { name: "brief" });
  await g.rpc("resources/read", { uri: "docs://read/a" });
  await session.rpc("resources/subscribe", { uri: "docs://watched/a" });
  g.upstream.on["tools/call"] = ({ json }) => json("not JSON-RPC");
  const failed = await g.call("broken", {});

  disk.isFull = true;
  await g.call("forgotten", { tenant: "acme" });
  disk.isFull = false;
  await fetch(new URL("/readyz", g.url));
  let strangers = 0;
  await eventually(async () => {
    if (disk.text.includes('"suppressed"')) return;
    strangers += (await Promise.all(Array.from({ length: 120 }, () => g.call("read", {}, { as: null })))).length;
    throw new Error("No refusals were suppressed yet");
  });
  await g.gateway.close();

  space.write("catalog.yaml", g.catalog);
  space.write("audit.jsonl", disk.text);
  const { stdout } = await space.must("report", "catalog.yaml", "--audit", "audit.jsonl", "--format", "json");
  const { traffic, unexercised } = JSON.parse(stdout);
  expect(traffic).toMatchObject({
    unreadableLines: 0,
    otherVersionRecords: 0,
    interruptions: 1,
    reasons: [
      { reason: "unauthenticated", count: strangers },
      { reason: "check_failed", count: 1 },
    ],
    failures: expect.arrayContaining([{ reason: failed.reason, count: 1 }]),
  });
  expect(unexercised.entries.map(({ name }) => name)).toEqual(["forgotten", "idle", "docs://idle/*"]);
  expect(unexercised.rules).toMatchObject([{ name: "forgotten", rule: "own-tenant" }]);
  expect(unexercised.grants.map(({ holder, name }) => `${holder} ${name}`)).toEqual([
    "client bot forgotten",
    "client bot read",
    "client bot idle",
    "role Guest read",
  ]);
});

test("explain --token gives the reason and the rule that the gateway records", async () => {
  const g = await startGateway(TOOLS, { lock, edit });
  const model = modelOf(g.catalog, { lock });
  const signed = (claims) => g.token({ roles: ["Staff"], ...claims });
  const valid = JSON.parse(Buffer.from((await signed()).split(".")[1], "base64url"));
  const tokens = [
    [signed(), undefined],
    [signed({ org: "globex" }), "check_failed"],
    [signed({ org: undefined }), "check_failed"],
    [signed({ scope: "other" }), "insufficient_scope"],
    [signed({ roles: [] }), "not_granted"],
    [signed({ client_id: "other" }), "unknown_client"],
    ...[{ aud: "other" }, { iss: "other" }, { exp: 1 }, { exp: undefined }, { nbf: 4e9 }, { sub: undefined }].map(
      (claims) => [signed(claims), "invalid_token"],
    ),
    [signed({ nbf: Math.floor(Date.now() / 1000) + 10 }), undefined],
    [g.token({ roles: ["Staff"] }, { typ: "logout+jwt" }), "invalid_token"],
    [new UnsecuredJWT(valid).encode(), "invalid_token"],
    [new SignJWT(valid).setProtectedHeader({ alg: "HS256" }).sign(new Uint8Array(32)), "invalid_token"],
  ];
  const value = { tenant: "acme" };
  const question = {
    caller: { client: "" },
    kind: "tool",
    name: "read",
    args: { value, exact: value },
    given: {},
    env: {},
  };
  for (const [signing, expected] of tokens) {
    const token = await signing;
    await g.call("read", value, { as: token });
    const recorded = g.records().at(-1);
    const { reason, rule } = await explain(model, { ...question, token });
    expect([reason, recorded.reason, rule]).toEqual([expected, expected, recorded.rule]);
  }
});
