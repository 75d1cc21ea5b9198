import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { expect, test } from "vitest";
import { standInUpstream } from "../support/peers.js";
import { startSdkServer } from "../support/sdk-servers.js";
import { serveHttp, syncSpace } from "../support/sync-space.js";

test("a server of both eras is pinned at the newer, and a lock with the older stays current", async () => {
  const build = () => {
    const server = new McpServer({ name: "both", version: "1" });
    server.registerTool("read", {}, () => ({ content: [] }));
    return server;
  };
  const space = syncSpace({ docs: { url: await serveHttp(toNodeHandler(createMcpHandler(build))) } });
  await space.must("sync", "catalog.yaml");
  expect(space.pins().docs).toMatchObject({ protocol: "2026-07-28", tools: [{ name: "read" }] });
  space.write("catalog.lock.json", space.read("catalog.lock.json").replace("2026-07-28", "2025-11-25"));
  expect((await space.sync("--check")).status).toBe(0);
});

test("a modern server that leaves out its lists' cache hints is pinned", async () => {
  const space = syncSpace({ docs: { url: (await standInUpstream()).url } });
  await space.must("sync", "catalog.yaml");
  expect(space.pins().docs.protocol).toBe("2026-07-28");
});

test("a process that takes long to start, as at a first install, is not ended meanwhile", async () => {
  const { command } = (await startSdkServer({ era: "legacy", transport: "stdio" })).upstream;
  const slowly = ["sh", "-c", 'echo start >> starts; sleep 6; exec "$@"', "sh", ...command];
  const space = syncSpace({ docs: { command: slowly } });
  await space.must("sync", "catalog.yaml");
  expect([space.read("starts"), space.pins().docs.protocol]).toEqual(["start\n", "2025-11-25"]);
});
