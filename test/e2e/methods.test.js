// Prompts, resources, templates and completion, under the same default of refusal as tools.
import { beforeAll, describe, expect, test } from "vitest";
import { OWN_TENANT, startGateway, tool } from "../support/gateway.js";
import { standInUpstream } from "../support/peers.js";
import { ERAS } from "../support/sdk-clients.js";

const OPEN = { scopes: ["read"], checks: [] };
const TEMPLATES = ["doc://free/{id}", "doc://mixed/{id}", "doc://taken/{id}", "doc://own/{id}", "doc://vault/{id}"];
const READABLE = ["doc://free/1", "doc://mixed/1", "doc://own/acme"];
const WITHHELD = [
  "doc://mixed/secret",
  "doc://taken/back",
  "doc://own/globex",
  "doc://vault/1",
  "doc://free/../vault/1",
  "no://entry",
];
const MANY = Array.from({ length: 1001 }, (_, at) => `tool_${String(at).padStart(4, "0")}`);

const prompt = (name) => ({ name, arguments: [{ name: "tenant", required: true }] });
const listing = (uris) => uris.map((uri) => ({ uri, name: uri }));

async function start() {
  const second = await standInUpstream();
  const gateway = await startGateway(Object.fromEntries(MANY.map((name) => [name, tool()])), {
    lock: {
      version: 1,
      upstreams: {
        up: {
          tools: [],
          prompts: ["plain", "checked", "denied", "ungranted", "scoped"].map(prompt),
          resourceTemplates: TEMPLATES.map((uriTemplate) => ({ uriTemplate, name: uriTemplate })),
        },
      },
    },
    edit({ upstreams, clients }) {
      upstreams.up.prompts = {
        plain: OPEN,
        ungranted: OPEN,
        checked: { ...OPEN, checks: [OWN_TENANT] },
        scoped: { ...OPEN, scopes: ["write"] },
        denied: { deny: "Unsafe." },
      };
      upstreams.up.resources = {
        "doc://*": OPEN,
        "doc://mixed/secret": { deny: "Secret." },
        "doc://vault/*": { deny: "Secret." },
        "doc://own/*": { ...OPEN, checks: [{ arg: "uri", equals: "doc://own/${caller.tenant}" }] },
      };
      upstreams.second = { url: second.url, resources: { "wiki://*": OPEN } };
      const grants = {
        prompts: ["plain", "checked", "scoped"],
        resources: ["doc://*", "wiki://*", "!doc://taken/back"],
      };
      for (const client of Object.values(clients)) Object.assign(client, grants);
      Object.assign(clients.app, { tools: ["tool_0001"], step_up: false });
    },
  });
  Object.assign(gateway.upstream.on, {
    "prompts/get": ({ answer }) => answer({ messages: [] }),
    "resources/read": ({ answer, message }) =>
      answer({ contents: [{ uri: message.params.uri, text: "" }], ttlMs: 500, cacheScope: "public" }),
    "completion/complete": ({ answer }) => answer({ completion: { values: ["suggested"] } }),
    "resources/list": ({ answer, message }) =>
      answer(
        message.params.cursor
          ? { resources: listing(READABLE) }
          : { resources: listing([...WITHHELD, "wiki://forged"]), nextCursor: "own-cursor" },
      ),
  });
  second.on["resources/list"] = ({ answer }) => answer({ resources: listing(["wiki://home"]) });
  return { ...gateway, second };
}

let gateway;
beforeAll(async () => {
  gateway = await start();
});

describe.each(ERAS)("a %s client", (era) => {
  const rpcAs = async (as) =>
    era === "modern" ? (method, params) => gateway.rpc(method, params, { as }) : (await gateway.session({ as })).rpc;
  let rpc;
  beforeAll(async () => {
    rpc = await rpcAs();
  });

  async function pagesOf(method, member, key, ask = rpc) {
    const pages = [];
    let cursor;
    do {
      const { result } = await ask(method, { cursor });
      pages.push(result[member].map((item) => item[key]));
      cursor = result.nextCursor;
    } while (cursor);
    return pages;
  }

  async function unseen(work) {
    const before = gateway.upstream.prompted().length;
    const outcome = await work();
    expect(gateway.upstream.prompted().slice(before)).toEqual([]);
    return outcome;
  }

  test("gets the pinned lists in pages, by name, filtered for it, without the upstream", () =>
    unseen(async () => {
      const tools = await pagesOf("tools/list", "tools", "name");
      expect([tools.map(({ length }) => length), tools.flat()]).toEqual([[1000, 1], MANY]);
      expect(await pagesOf("prompts/list", "prompts", "name")).toEqual([["checked", "plain", "scoped"]]);
      expect(await pagesOf("resources/templates/list", "resourceTemplates", "uriTemplate")).toEqual([
        TEMPLATES.slice(0, -1).sort(),
      ]);
      const narrower = await rpcAs(await gateway.token());
      expect(await pagesOf("tools/list", "tools", "name", narrower)).toEqual([["tool_0001"]]);
      expect(await pagesOf("prompts/list", "prompts", "name", narrower)).toEqual([["checked", "plain"]]);
    }));

  test("cannot use a cursor that is made up, another list's or another caller's", async () => {
    const cursor = (await rpc("resources/list", {})).result.nextCursor;
    expect(Buffer.from(cursor, "base64url").toString()).not.toContain("own-cursor");
    const other = await rpcAs(await gateway.token());
    const replies = await unseen(() =>
      Promise.all([
        ...["own-cursor", " ", 7].map((made) => rpc("resources/list", { cursor: made })),
        rpc("tools/list", { cursor }),
        other("resources/list", { cursor }),
      ]),
    );
    expect(replies.map(({ error }) => error?.code)).toEqual(Array(5).fill(-32602));
  });

  test("is shown the resources that it may read, each from the upstream that would serve it", async () => {
    expect(await pagesOf("resources/list", "resources", "uri")).toEqual([["wiki://home"], READABLE]);
    for (const uri of READABLE) expect((await rpc("resources/read", { uri })).result.contents[0].uri).toBe(uri);
  });

  test.each(WITHHELD)("cannot read %s", async (uri) => {
    expect((await unseen(() => rpc("resources/read", { uri }))).error.code).toBe(-32602);
  });

  test.each([
    ["checked", { tenant: "globex" }, "check_failed"],
    ["plain", {}, "invalid_arguments"],
    ["plain", { tenant: "acme", extra: "x" }, "invalid_arguments"],
    ["denied", { tenant: "acme" }, "tool_denied"],
    ["ungranted", { tenant: "acme" }, "not_granted"],
    ["constructor", {}, "no_policy"],
  ])("is refused the prompt %s with %j as %s", async (name, args, reason) => {
    const { error, status } = await unseen(() => rpc("prompts/get", { name, arguments: args }));
    expect([status, error.code]).toEqual([200, -32602]);
    expect(gateway.records().at(-1)).toMatchObject({ method: "prompts/get", name, decision: "deny", reason });
  });

  const complete = (name, ask = rpc) => {
    const ref = name.includes("://") ? { type: "ref/resource", uri: name } : { type: "ref/prompt", name };
    return ask("completion/complete", { ref, argument: { name: "id", value: "" } });
  };

  test.each(["plain", "doc://free/{id}"])("completes %s", async (name) => {
    expect((await complete(name)).result.completion.values).toEqual(["suggested"]);
  });

  test.each(["checked", "doc://own/{id}", "doc://mixed/{id}", "doc://taken/{id}", "doc://{unpinned}"])(
    "completes %s to nothing, since a suggestion could name what it may not use",
    async (name) => {
      expect((await unseen(() => complete(name))).result.completion.values).toEqual([]);
    },
  );

  test("completes to nothing where the upstream has no completion", async () => {
    expect((await complete("wiki://{page}")).result.completion.values).toEqual([]);
  });

  test.each(["denied", "ungranted", "doc://vault/{id}", "no://{entry}"])("cannot complete %s", async (name) => {
    expect((await unseen(() => complete(name))).error.code).toBe(-32602);
  });

  test("needs the item's scopes to complete it", async () => {
    const narrower = await rpcAs(await gateway.token());
    expect((await unseen(() => complete("scoped", narrower))).status).toBe(403);
  });

  test.each(["tasks/list", "sampling/createMessage", era === "modern" ? "ping" : "server/discover"])(
    "does not find %s",
    async (method) => {
      const { status, error } = await unseen(() => rpc(method, {}));
      expect([status, error.code]).toEqual([era === "modern" ? 404 : 200, -32601]);
    },
  );
});

test.each([
  "server/discover",
  "tools/list",
  "prompts/list",
  "resources/list",
  "resources/templates/list",
  "resources/read",
])("%s may be cached only privately", async (method) => {
  const isRead = method === "resources/read";
  const { result } = await gateway.rpc(method, isRead ? { uri: "doc://free/1" } : {});
  expect(result).toMatchObject({ resultType: "complete", ttlMs: isRead ? 500 : 0, cacheScope: "private" });
});

test("an upstream that is down changes no pinned list, and hides no other's resources", async () => {
  gateway.upstream.close();
  expect((await gateway.rpc("prompts/list")).result.prompts).toHaveLength(3);
  expect((await gateway.rpc("resources/list")).result.resources).toEqual(listing(["wiki://home"]));
});
