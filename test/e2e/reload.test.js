import { cpSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { open } from "node:fs/promises";
import { describe, expect, test } from "vitest";
import { baseCatalog, eventually, KEY, launch, startGateway, startPackage, tool } from "../support/gateway.js";
import { ACTING, act, hangUpSignal, holdCalls, MOODY, untilEnded, untilLogged } from "../support/operating.js";
import { standInUpstream } from "../support/peers.js";
import { halfSent } from "../support/slow-client.js";
import { CLI, run, workspace } from "../support/workspace.js";

const TOOLS = { kept: tool(), other: tool() };
const FAILED = "The reload failed";
const LISTEN = ["--listen", "127.0.0.1:0"];

const withKeyFile = ({ clients }) =>
  Object.assign(clients.bot, { api_key_env: undefined, api_key_file: "keys", rate_limit: "1000000/1m" });
const grant =
  (...tools) =>
  ({ clients }) =>
    Object.assign(clients.bot, { tools });
const isGranted = async (g, options) => (await g.call("other", {}, options)).content === "{}";

/** Calls without pause while `work` runs, and expects every call to be served. */
async function underTraffic(g, work) {
  let isDone = false;
  const answers = new Set();
  const traffic = Array.from({ length: 2 }, async () => {
    while (!isDone) answers.add(await g.call("kept", {}).then(({ content, text }) => content ?? text, String));
  });
  await work().finally(() => (isDone = true));
  await Promise.all(traffic);
  expect([...answers]).toEqual(["{}"]);
}

describe("the package's process", () => {
  test("swaps policy, origins and keys on SIGHUP, and reopens the audit file", async () => {
    const g = await startPackage(TOOLS, { edit: withKeyFile, files: { keys: KEY } });
    const next = { as: `next-${KEY}`, headers: { origin: "https://new.example.com" } };
    await g.generate((catalog) => {
      grant("kept")(catalog);
      catalog.gateway.origins = [next.headers.origin];
    });
    g.space.write("keys", `${KEY}\r\n${next.as}\r\n`);
    expect([await isGranted(g), (await g.call("kept", {}, next)).status]).toEqual([true, 403]);
    renameSync(g.space.path("audit.jsonl"), g.space.path("audit.1"));
    await underTraffic(g, () => hangUpSignal(g));
    expect([await isGranted(g), (await g.call("kept", {}, next)).content]).toEqual([false, "{}"]);
    const rotated = g.space.read("audit.1").trim().split("\n").map(JSON.parse);
    expect(g.records().at(-1).policy_version).not.toBe(rotated[0].policy_version);
    expect([...rotated, ...g.records()].filter(({ decision }) => decision === "allow")).toHaveLength(
      g.upstream.calls().length,
    );
  });

  test("keeps the old policy while the package or a key file is broken or half written", async () => {
    const g = await startPackage(TOOLS, { edit: withKeyFile, files: { keys: KEY } });
    const BUNDLE = "gateway/dist/policy.cjs";
    await g.generate(grant("kept"));
    const whole = g.space.read(BUNDLE);
    const statementEnds = [...whole.matchAll(/^var /gm)].map(({ index }) => index);
    const cuts = [0, whole.length >> 1, whole.lastIndexOf("policyVersion"), ...statementEnds.slice(-8)];
    const breakages = [
      ...cuts.map((cut) => () => g.space.write(BUNDLE, whole.slice(0, cut))),
      () => rmSync(g.space.path(BUNDLE)),
      () => g.space.write(BUNDLE, whole.replace(/format: \d+/, "format: -1")),
      () => g.space.write("keys", ""),
      () => rmSync(g.space.path("keys")),
    ];
    for (const breakage of breakages) {
      breakage();
      await hangUpSignal(g, FAILED);
      expect(await isGranted(g)).toBe(true);
      g.space.write(BUNDLE, whole);
      g.space.write("keys", KEY);
    }
    await hangUpSignal(g);
    expect(await isGranted(g)).toBe(false);
  });

  test("follows, under --watch, a regenerated package and links swapped as Kubernetes does", async () => {
    const catalog = baseCatalog(TOOLS, { upstream: { url: (await standInUpstream()).url } });
    withKeyFile(catalog);
    const space = workspace({ "catalog.yaml": catalog, "first/keys": KEY, "second/keys": `${KEY}\nnext-${KEY}` });
    await space.must("generate", "catalog.yaml", "--out", "first/gateway");
    cpSync(space.path("first/gateway"), space.path("second/gateway"), { recursive: true });
    grant("kept")(catalog);
    space.write("narrow.yaml", catalog);
    await space.must("generate", "narrow.yaml", "--out", "second/gateway");
    symlinkSync("first", space.path("..data"));
    for (const name of ["gateway", "keys"]) symlinkSync(`..data/${name}`, space.path(name));
    const g = await launch(["gateway/dist/main.js", "--watch", ...LISTEN], { cwd: space.dir });
    expect(await isGranted(g)).toBe(true);

    await underTraffic(g, () =>
      untilLogged(g, "Reloaded.", () => {
        symlinkSync("second", space.path("..data_tmp"));
        renameSync(space.path("..data_tmp"), space.path("..data"));
        rmSync(space.path("first"), { recursive: true });
      }),
    );
    expect([await isGranted(g), (await g.call("kept", {}, { as: `next-${KEY}` })).content]).toEqual([false, "{}"]);
    await untilLogged(g, "Reloaded.", () => space.must("generate", "catalog.yaml", "--out", "second/gateway"));
    expect(await isGranted(g)).toBe(true);
    await untilLogged(g, "Reloaded.", () => space.write("keys", `next-${KEY}`));
    expect((await g.call("kept", {})).status).toBe(401);
  });
});

describe("gatewright serve", () => {
  test.each([
    ["SIGHUP", [], ({ child }) => child.kill("SIGHUP")],
    ["--watch", ["--watch"], () => {}],
  ])("compiles the catalog again on %s, and keeps the old policy while it has errors", async (_, flags, tell) => {
    const catalog = baseCatalog(TOOLS, { upstream: { url: (await standInUpstream()).url } });
    catalog.clients.bot.rate_limit = "1000000/1m";
    const space = workspace({ "catalog.yaml": catalog });
    const g = await launch([CLI, "serve", "catalog.yaml", ...LISTEN, ...flags], { cwd: space.dir });
    const change = (edit, line) =>
      untilLogged(g, line, () => {
        edit(catalog);
        space.write("catalog.yaml", catalog);
        tell(g);
      });
    await change(grant("kepd"), FAILED);
    expect(g.output.stderr).toContain("unknown-name");
    expect(await isGranted(g)).toBe(true);
    await underTraffic(g, () => change(grant("kept"), "Reloaded."));
    expect(await isGranted(g)).toBe(false);
    g.child.kill("SIGTERM");
    expect(await g.exited).toBe(0);
    expect(JSON.parse(g.output.stdout.split("\n")[0])).toMatchObject({ name: "other", decision: "allow" });
  });
});

test("gatewright serve answers calls while it compiles", async () => {
  const catalog = baseCatalog(TOOLS, { upstream: { url: (await standInUpstream()).url } });
  const space = workspace({ "catalog.yaml": catalog });
  const g = await launch([CLI, "serve", "catalog.yaml", ...LISTEN], { cwd: space.dir });
  // Reading a named pipe holds the compiler up for as long as the test likes.
  rmSync(space.path("catalog.yaml"));
  await run("mkfifo", [space.path("catalog.yaml")]);
  g.child.kill("SIGHUP");
  const pipe = await open(space.path("catalog.yaml"), "w");
  expect(await isGranted(g)).toBe(true);
  grant("kept")(catalog);
  await untilLogged(g, "Reloaded.", () => pipe.writeFile(JSON.stringify(catalog)).then(() => pipe.close()));
  expect(await isGranted(g)).toBe(false);
});

describe("across a reload", () => {
  const LISTS = { notifications: { toolsListChanged: true } };
  const dropApp = ({ clients }) => (clients.app.client_ids = ["another"]);

  test("a call in flight finishes on its old policy and its old upstream", async () => {
    const [g, moved] = [await startGateway(TOOLS), await standInUpstream()];
    const held = holdCalls(g.upstream);
    const call = g.call("other", {});
    await held.until(1);
    await g.reload((catalog) => {
      grant("kept")(catalog);
      catalog.upstreams.up.url = moved.url;
    });
    await g.call("kept", {});
    held[0]();
    expect([(await call).content, moved.calls().length]).toEqual(["late", 1]);
  });

  test("a process lives on unless its upstream's settings change", async () => {
    const g = await startGateway(ACTING, { upstream: { command: MOODY } });
    const { pid } = await act(g, "whoami");
    await g.reload(({ clients }) => (clients.bot.rate_limit = "500/1m"));
    expect((await act(g, "whoami")).pid).toBe(pid);
    await g.reload(({ upstreams }) => (upstreams.up.env = { MODE: "new" }));
    expect((await act(g, "whoami")).env.MODE).toBe("new");
    await untilEnded(pid);
  });

  test("sessions, rate counts and streams last, and hear that the lists changed", async () => {
    const g = await startGateway({ ...TOOLS, rare: tool({}, { rate_limit: "1/1h" }) });
    const session = await g.session();
    const streams = [await session.listen(), await g.rpc("subscriptions/listen", LISTS, { stream: true })];
    await session.call("rare", {});
    await g.reload(grant("kept", "rare"));
    for (const { messages } of streams)
      await eventually(() => expect(messages.at(-1).method).toBe("notifications/tools/list_changed"));
    expect([await isGranted(session), (await session.call("rare", {})).reason]).toEqual([false, "rate_limited"]);
  });

  test("a caller that is no longer let in loses its streams and its session", async () => {
    const g = await startGateway(TOOLS);
    const as = await g.token();
    const session = await g.session({ as });
    const streams = [await session.listen(), await g.rpc("subscriptions/listen", LISTS, { as, stream: true })];
    await g.reload(dropApp);
    await Promise.all(streams.map(({ ended }) => ended));
    expect((await session.call("kept", {})).reason).toBe("unknown_client");
  });

  test("so does one whose request for a stream was still arriving", async () => {
    const g = await startGateway(TOOLS);
    const as = await g.token();
    await g.call("kept", {}, { as });
    const slow = await halfSent(g.url, as, "subscriptions/listen", LISTS);
    await g.reload(dropApp);
    expect(await slow.finish()).toContain('"resultType":"complete"');
  });
});
