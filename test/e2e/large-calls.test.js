// Calls with large arguments are decided in a worker thread, and large answers redacted there. Nothing else may differ.
import { describe, expect, test, vi } from "vitest";
import { OWN_TENANT, startGateway, tool } from "../support/gateway.js";
import { serve } from "../support/peers.js";

const PAD = "x".repeat(20_000);
const LIST = { type: "array", items: { type: "string" } };
const viewer = (id, action) => ({ id, arg: "documents[*]", relation: { via: "pdp", type: "document", action } });

const asked = [];
const pdp = await serve(({ body, json }) => {
  const { action, resource } = JSON.parse(body);
  asked.push(`${action.name} ${resource.id}`);
  json(resource.id === "down" ? {} : { decision: resource.id.includes(action.name) });
});

const padded = (properties, policy) => tool({ pad: "string", ...properties }, policy);
const TOOLS = {
  read: padded({ tenant: "string" }, { checks: [OWN_TENANT] }),
  pay: padded({ amount: "number" }, { when: [{ if: { arg: "amount", min: 100 }, scopes: ["write"] }] }),
  save: padded({ tenant: "string", name: "string" }, { set: { tenant: "${caller.tenant}" }, audit: ["tenant"] }),
  erase: padded({ name: "string" }, { effect: "destructive", confirm: "Erase ${args.name}?" }),
  route: padded({ region: { type: "string", "x-mcp-header": "Region" } }),
  open: padded(
    { documents: LIST },
    { checks: [{ id: "either", any: [viewer("owner", "own"), viewer("viewer", "view")] }] },
  ),
  close: padded({ ticket: "string" }, { checks: [{ id: "once", custom: "isFirst" }] }),
  spend: padded({ amount: "number" }, { checks: [{ id: "small", custom: "isSmall" }] }),
  match: tool({ text: { type: "string", pattern: "[a-z]{1000}@" } }),
  find: tool({ shape: "string" }, { redact: ["keys", "people"] }),
  table: tool({ cells: { type: "array" } }),
  banned: { description: "Banned.", input: { type: "object" }, deny: "No." },
};
const HOOKS = `const seen = new Set<string>();
export const isSmall = ({ amount }: { amount?: number }): boolean => amount !== undefined && amount <= 100;
export const isFirst = ({ ticket = "" }: { ticket?: string }): boolean => !seen.has(ticket) && seen.add(ticket).size > 0;`;

const g = await startGateway(TOOLS, {
  hooks: HOOKS,
  edit(catalog) {
    const examples = (tool) =>
      ["allow", "check_failed"].map((expect) => ({ name: tool + expect, client: "bot", tool, args: {}, expect }));
    Object.assign(catalog, {
      hooks: "hooks.ts",
      authorizers: { pdp: { url: pdp.url, timeout: "30s" } },
      redactions: { keys: { matches: "sk-[a-z]+" }, people: { fields: ["ssn"] } },
      examples: ["close", "spend"].flatMap(examples),
    });
    catalog.clients.app.lenient = true;
  },
});
const jobs = vi.spyOn(g.gateway.services.workers, "run");

/** All that a call does, but for what must differ between two calls. */
async function effectsOf(name, args, options) {
  const [before, jobsBefore] = [g.upstream.calls().length, jobs.mock.calls.length];
  asked.length = 0;
  const { status, headers, reason, rule, result } = await g.call(name, args, options);
  const { id, time, args_digest, token, ...record } = g.records().at(-1);
  const sent = g.upstream.calls().slice(before);
  return {
    jobs: jobs.mock.calls.length - jobsBefore,
    status,
    reason,
    rule,
    challenge: headers["www-authenticate"],
    text: result?.inputRequests?.confirm.params.message ?? (reason && result?.content[0].text),
    record,
    asked: [...asked],
    sent: sent.map(({ body, headers }) => [
      body.replace(PAD, "").split('"arguments":')[1],
      headers["mcp-param-region"],
    ]),
  };
}

const digits = (text) => ({ edit: (body) => body.replace('"amount":0', `"amount":${text}`) });
const asUser = { as: await g.token() };

test.each([
  ["an allowed call", "read", { tenant: "acme" }, {}, "allow"],
  ["a failed check", "read", { tenant: "globex" }, {}, "check_failed"],
  ["a wrong type", "read", { tenant: 7 }, {}, "invalid_arguments"],
  ["a mended argument", "pay", { amount: "7.50", callId: "c-1" }, asUser, "allow"],
  ["a branch's scope", "pay", { amount: 100 }, asUser, "insufficient_scope"],
  ["a number's own digits", "pay", { amount: 0 }, digits("1.0"), "allow"],
  ["a number with two readings", "pay", { amount: 0 }, digits("99.999999999999999999"), "invalid_arguments"],
  ["a number past all that a hook can read", "spend", { amount: 0 }, digits("1e400"), "check_failed"],
  ["a hook's yes", "spend", { amount: 0 }, digits("1.0"), "allow"],
  ["a filled argument", "save", { name: "a" }, {}, "allow"],
  ["a question", "erase", { name: "a\u202e" }, { capabilities: { elicitation: {} } }, "confirmation_required"],
  ["a mirrored header", "route", { region: "eu" }, { headers: { "mcp-param-region": "eu" } }, "allow"],
  ["a header that disagrees", "route", { region: "eu" }, { headers: { "mcp-param-region": "us" } }, "header_mismatch"],
  ["an authorizer's yes", "open", { documents: ["own-1", "own-2"] }, {}, "allow"],
  ["a yes after a no", "open", { documents: ["own-view", "view-2"] }, {}, "allow"],
  ["an authorizer's no", "open", { documents: ["own-1", "view-2", "own-3"] }, {}, "check_failed"],
  ["an authorizer's failure", "open", { documents: ["own-1", "down"] }, {}, "check_unavailable"],
  ["too many questions", "open", { documents: Array(300).fill("own") }, {}, "check_unavailable"],
])("%s comes out the same in a large call", async (_, name, args, options, outcome) => {
  const { jobs: none, ...small } = await effectsOf(name, { pad: "", ...args }, options);
  const { jobs: some, ...large } = await effectsOf(name, { pad: PAD, ...args }, options);
  expect([small.record.reason ?? small.record.decision, none, some > 0]).toEqual([outcome, 0, true]);
  expect(large).toEqual(small);
});

test("a small call goes to a thread if its schema's pattern could cost much", async () => {
  const calls = [await effectsOf("match", { text: "a@" }), await effectsOf("match", { text: `${"a".repeat(1000)}@` })];
  expect(calls).toMatchObject([
    { jobs: 0, reason: "invalid_arguments" },
    { jobs: 1, reason: undefined },
  ]);
});

test("a hook keeps one state for small and large calls", async () => {
  const reasons = [];
  for (const [ticket, pad] of [
    ["a", ""],
    ["a", PAD],
    ["b", PAD],
    ["b", ""],
  ])
    reasons.push((await g.call("close", { ticket, pad })).reason);
  expect(reasons).toEqual([undefined, "check_failed", undefined, "check_failed"]);
});

test("a large call is confirmed, and its digest follows its arguments and not their order", async () => {
  const options = { capabilities: { elicitation: {} } };
  const { requestState } = (await g.call("erase", { name: "a", pad: PAD }, options)).result;
  const params = { requestState, inputResponses: { confirm: { action: "accept", content: { confirm: true } } } };
  const other = await g.call("erase", { pad: `${PAD}!`, name: "a" }, { ...options, params });
  await g.call("erase", { pad: PAD, name: "a" }, { ...options, params });
  expect([other.reason, g.records().at(-1).confirmation]).toEqual(["confirmation_invalid", "user"]);
});

describe("the large arguments of a tool that cannot be called", () => {
  test.each([
    ["invented", "no_policy"],
    ["banned", "tool_denied"],
  ])("are never parsed: %s", async (name, reason) => {
    const { jobs, record } = await effectsOf(name, { cells: Array(20_000).fill(1) });
    expect([jobs, record.reason, g.records().at(-1).args_digest]).toEqual([0, reason, undefined]);
  });

  test.each([
    ["a repeated key", '{"a":1,"\\u0061":2}'],
    ["a syntax error", "[1,]"],
    ["too many levels", "[".repeat(70) + "]".repeat(70)],
  ])("are still malformed with %s", async (_, json) => {
    const edit = (body) => body.replace('"last":0', `"last":${json}`);
    expect((await effectsOf("invented", { pad: PAD, last: 0 }, { edit })).record.reason).toBe("malformed");
  });
});

test("many numbers keep their digits both ways", async () => {
  const cells = `[${Array.from({ length: 20_000 }, (_, index) => `${index}.0`)}]`;
  g.upstream.on["tools/call"] = ({ message, event, response }) => {
    event(
      `{"jsonrpc":"2.0","id":${JSON.stringify(message.id)},"result":{"content":[],\ndata: "structuredContent":{"cells":\ndata: ${cells}}}}`,
    );
    response.end();
  };
  const edit = (body) => body.replace('"cells":0', `"cells":${cells}`);
  const replies = [
    await g.call("table", { cells: 0 }, { edit }),
    await (await g.session()).call("table", { cells: 0 }, { edit }),
  ];
  delete g.upstream.on["tools/call"];
  expect(g.upstream.calls().at(-1).body).toContain(cells);
  for (const { text } of replies) expect(text).toContain(`"structuredContent":{"cells":  ${cells}}`.replace("  ", " "));
});

test("a challenge is still sent for a large call that waited longer than keep_alive", async () => {
  const slow = await startGateway({ pay: TOOLS.pay }, { edit: ({ gateway }) => (gateway.keep_alive = "1ms") });
  const { status, headers } = await slow.call("pay", { amount: 100, pad: PAD }, { as: await slow.token() });
  expect([status, headers["www-authenticate"]]).toEqual([403, expect.stringContaining("write")]);
});

test("a large error passes whole, but for what claims to be the gateway's decision", async () => {
  const issues = Array(10_000).fill({ path: 1 });
  g.upstream.on["tools/call"] = ({ message, json }) =>
    json({
      jsonrpc: "2.0",
      id: message.id,
      error: { code: 1, message: PAD, data: { issues, "gatewright/decision": {} } },
    });
  const { error } = await g.call("table", {});
  delete g.upstream.on["tools/call"];
  expect(error).toEqual({ code: 1, message: PAD, data: { issues } });
});

describe("a large answer", () => {
  const answering = async (respond) => {
    g.upstream.on["tools/call"] = respond;
    const before = jobs.mock.calls.length;
    const reply = await g.call("find", {}, { params: { _meta: { progressToken: "p" } } });
    delete g.upstream.on["tools/call"];
    expect(jobs.mock.calls.length).toBeGreaterThan(before);
    return reply;
  };

  test("is redacted, in long text and among many values", async () => {
    const people = Array(3000).fill({ SSN: 1, note: "sk-abc" });
    const { content, result } = await answering(({ answer }) =>
      answer({ content: [{ type: "text", text: `sk-abc ${PAD} sk-def` }], structuredContent: { people } }),
    );
    expect(content).toBe(`[redacted] ${PAD} [redacted]`);
    expect(result.structuredContent.people).toEqual(Array(3000).fill({ SSN: "[redacted]", note: "[redacted]" }));
  });

  test("hides nothing behind a repeated key", async () => {
    const wide = `{"a":"sk-abc","a":"plain","cells":[${Array(20_000).fill(1)}]}`;
    const { text, result } = await answering(({ message, json }) =>
      json(`{"jsonrpc":"2.0","id":${JSON.stringify(message.id)},"result":{"content":[],"structuredContent":${wide}}}`),
    );
    expect([text.includes("sk-abc"), result.structuredContent.a]).toEqual([false, "plain"]);
  });

  test("is not overtaken by later messages while it is redacted", async () => {
    const { messages } = await answering(({ message, event, answer }) => {
      const { progressToken } = message.params._meta;
      for (const [progress, text] of [`sk-abc ${PAD}`, "second"].entries())
        event({ method: "notifications/progress", params: { progressToken, progress, message: text } });
      answer({ content: [] });
    });
    expect(messages.map(({ params }) => params?.message.slice(0, 10))).toEqual(["[redacted]", "second", undefined]);
  });
});

test("a call whose thread fails is refused, and the next gets another", async () => {
  jobs.mockRejectedValueOnce(new Error("out of memory"));
  const replies = [
    await g.call("read", { tenant: "acme", pad: PAD }),
    await g.call("read", { tenant: "acme", pad: PAD }),
  ];
  expect(replies.map(({ reason }) => reason)).toEqual(["check_unavailable", undefined]);
});
