import { generateKeyPairSync } from "node:crypto";
import { text } from "node:stream/consumers";
import { jwtVerify } from "jose";
import { expect, test } from "vitest";
import { startSdkServer } from "../support/sdk-servers.js";
import { definition, scriptedUpstream, serveHttp, syncSpace } from "../support/sync-space.js";

const SECRET = "s3cr3t/Value+1";

test("an HTTP upstream gets its headers and its bearer token", async () => {
  const server = await startSdkServer({ token: SECRET });
  const headers = { "X-Tenant": "${caller.tenant}", "X-Api-Key": "${env.KEY}" };
  const space = syncSpace({ docs: { ...server.upstream, headers, auth: { bearer_env: "TOKEN" } } });
  const result = await space.syncWith({ TOKEN: `${SECRET}\n`, KEY: "k" }, "--caller", '{"tenant":"acme"}');
  expect(result.status, result.output).toBe(0);
  expect(server.requests()[0].headers).toMatchObject({ "x-tenant": "acme", "x-api-key": "k" });
});

test("an assertion is signed with the gateway's key, about --caller", async () => {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  const server = await startSdkServer();
  const space = syncSpace(
    { docs: { ...server.upstream, auth: { assertion: { audience: "docs" } } } },
    {
      gateway: { signing_key_file: "key.pem" },
      files: { "key.pem": privateKey.export({ type: "pkcs8", format: "pem" }) },
    },
  );
  await space.must("sync", "catalog.yaml", "--caller", '{"subject":"u-17","tenant":"acme","scopes":["a","b"]}');
  const token = server.requests()[0].headers.authorization.replace("Bearer ", "");
  const { payload } = await jwtVerify(token, publicKey, { issuer: "https://mcp.example.com/mcp", audience: "docs" });
  expect(payload).toMatchObject({
    sub: "u-17",
    client_id: "gatewright-sync",
    scope: "a b",
    attributes: { tenant: "acme" },
  });
});

test("a user's token is exchanged, and goes to the token endpoint alone", async () => {
  let form;
  const tokenUrl = await serveHttp(async (request, response) => {
    form = Object.fromEntries(new URLSearchParams(await text(request)));
    response.end('{"access_token":"exchanged"}');
  });
  const server = await startSdkServer({ token: "exchanged" });
  const exchange = { token_url: tokenUrl, client_id: "gw", client_secret_env: "CLIENT_SECRET", audience: "docs" };
  const space = syncSpace({ docs: { ...server.upstream, auth: { exchange } } });
  const env = { CLIENT_SECRET: "own", USER_JWT: SECRET };
  expect(await space.syncWith(env)).toMatchObject({ status: 2, stderr: expect.stringContaining("--token-env") });
  expect((await space.syncWith(env, "--token-env", "USER_JWT")).status).toBe(0);
  expect(form).toMatchObject({ subject_token: SECRET, audience: "docs", resource: server.upstream.url });
  expect(JSON.stringify(server.requests())).not.toContain(SECRET);
});

const repeating = async (answer) => ({
  ...(await scriptedUpstream((_, request) => answer(request.headers.authorization))),
  auth: { bearer_env: "VALUE" },
});
const LOGS_IT = "console.error(process.env.DSN, encodeURIComponent(process.env.DSN))";

test.each([
  ["an error", () => repeating((message) => ({ error: { code: 1, message } })), "Bearer [redacted]"],
  [
    "a definition",
    () => repeating((description) => ({ result: { tools: [definition("a", { description })] } })),
    "Bearer [redacted]",
  ],
  [
    "its log",
    () => ({ command: [process.execPath, "-e", LOGS_IT], env: { DSN: "${env.VALUE}" } }),
    "${env.VALUE} ${env.VALUE}",
  ],
])("a secret that an upstream repeats in %s is not shown", async (_, start, shown) => {
  const lock = { version: 1, upstreams: { docs: { tools: [definition("a")] } } };
  const space = syncSpace({ docs: await start() }, { files: { "catalog.lock.json": lock } });
  const { output } = await space.syncWith({ VALUE: SECRET });
  expect(output).toContain(shown);
  expect(output + space.read("catalog.lock.json")).not.toContain("s3cr3t");
});
