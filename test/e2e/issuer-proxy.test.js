import { once } from "node:events";
import { createServer } from "node:http";
import { expect, test } from "vitest";
import { startGateway, tool } from "../support/gateway.js";
import { afterFile } from "../support/workspace.js";

test("discovery, keys, introspection and token exchange all go to the gateway's HTTPS_PROXY", async () => {
  const asked = new Set();
  const proxy = createServer().on("connect", ({ url }, socket) => {
    asked.add(url);
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  afterFile(() => proxy.close());
  const client = { client_id: "gateway", client_secret_env: "SECRET" };
  const { call, token } = await startGateway(
    { open: tool() },
    {
      env: { SECRET: "s3cret", HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}` },
      edit({ issuers, upstreams }) {
        issuers.discovered = { url: "https://discovery.invalid" };
        issuers.pinned = { url: "https://pinned.invalid", jwks: "https://keys.invalid" };
        issuers.corp.introspection = { url: "https://introspection.invalid", ...client };
        upstreams.up.auth = { exchange: { token_url: "https://exchange.invalid", ...client } };
      },
    },
  );
  const credentials = [
    token({ iss: "https://discovery.invalid" }),
    token({ iss: "https://pinned.invalid" }),
    "opaque",
    token(),
  ];
  for (const credential of credentials) await call("open", {}, { as: await credential });
  expect([...asked]).toEqual(["discovery", "keys", "introspection", "exchange"].map((name) => `${name}.invalid:443`));
});
