import { build } from "esbuild";
import { expect, test } from "vitest";
import { baseCatalog, KEY, OWN_TENANT, tool } from "../support/gateway.js";
import { standInUpstream } from "../support/peers.js";
import { run, workspace } from "../support/workspace.js";

const PROGRAM = `
import { createGateway } from "./gateway/dist/index.js";

createGateway({ audit: { write() {} } }).then(async (gateway) => {
  const { port } = await gateway.listen("127.0.0.1:0");
  for (const tenant of ["acme", "globex"]) {
    const params = { name: "read", arguments: { tenant, note: "x".repeat(20000) } };
    const response = await fetch("http://127.0.0.1:" + port + "/mcp", {
      method: "POST",
      headers: { authorization: "Bearer " + process.env.BOT_KEY, "content-type": "application/json" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }),
    });
    console.log((await response.json()).result._meta?.["gatewright/decision"].reason ?? "served");
  }
  await gateway.close();
});
`;

test("a program that bundles the package needs none of its files, also for large calls", async () => {
  const tools = { read: tool({ tenant: "string", note: "string" }, { checks: [OWN_TENANT] }) };
  const catalog = baseCatalog(tools, { upstream: { url: (await standInUpstream()).url } });
  const [space, elsewhere] = [workspace({ "catalog.yaml": catalog, "program.mjs": PROGRAM }), workspace()];
  await space.must("generate", "catalog.yaml", "--out", "gateway");
  const outfile = elsewhere.path("program.cjs");
  await build({ entryPoints: [space.path("program.mjs")], bundle: true, platform: "node", outfile, logLevel: "error" });
  expect(await run(process.execPath, [outfile], { env: { BOT_KEY: KEY } })).toMatchObject({
    status: 0,
    stdout: "served\ncheck_failed\n",
  });
});
