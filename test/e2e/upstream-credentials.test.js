import { generateKeyPairSync } from "node:crypto";
import { createRemoteJWKSet, decodeJwt, jwtVerify } from "jose";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { KEY, startGateway, tool } from "../support/gateway.js";
import { oddServer } from "../support/odd-server.js";
import { serve } from "../support/peers.js";
import { connectSdkClient, ERAS } from "../support/sdk-clients.js";
import { startSdkServer } from "../support/sdk-servers.js";
import { workspace } from "../support/workspace.js";

const TOOLS = {
  open: tool(),
  erase: tool({ id: "string" }, { effect: "destructive", scopes: ["write"], confirm: "Erase ${args.id}?" }),
};

/** A gateway with `sentFor(credential)`: the token that the upstream gets for that caller's call, or why it got no call. */
async function start(auth, { edit, ...options } = {}) {
  const gateway = await startGateway(TOOLS, {
    ...options,
    edit(catalog) {
      catalog.upstreams.up.auth = auth;
      edit?.(catalog);
    },
  });
  const lastSent = () => gateway.upstream.calls().at(-1).headers.authorization.replace("Bearer ", "");
  const sentFor = async (as) => (await gateway.call("open", {}, { as: await as })).reason ?? lastSent();
  return { ...gateway, lastSent, sentFor };
}

test.each(ERAS)("bearer_env opens an official %s server, which never sees the client's key", async (era) => {
  const server = await startSdkServer({ era, token: "upstream-token" });
  const { call } = await start(
    { bearer_env: "TOKEN" },
    { upstream: server.upstream, env: { TOKEN: "upstream-token\n" } },
  );
  expect((await call("open", {})).content).toBe("{}");
  expect(JSON.stringify(server.requests())).not.toContain(KEY);
});

test("a token with its scheme in front stops the start", async () => {
  await expect(start({ bearer_env: "TOKEN" }, { env: { TOKEN: "Bearer abc" } })).rejects.toThrow("the token alone");
});

describe.each(ERAS)("a fixed secret, before a %s upstream", (era) => {
  const basic = (username) => ({ basic: { username, password_env: "SECRET" } });
  const encoded = (text) => `Basic ${Buffer.from(text).toString("base64")}`;

  test.each([
    [{ token_env: "SECRET", scheme: "token" }, "s3cret", { authorization: "token s3cret" }, ["s3cret"]],
    [{ token_env: "SECRET", header: "X-Api-Key" }, "s3cret", { "x-api-key": "s3cret" }, ["s3cret"]],
    [{ token_env: "SECRET", header: "X-Auth", scheme: "Key" }, "s3cret", { "x-auth": "Key s3cret" }, ["s3cret"]],
    [{ token_env: "SECRET", scheme: "" }, "Sso s3cret", { authorization: "Sso s3cret" }, ["s3cret"]],
    [
      { token_env: "SECRET", header: "Cookie" },
      "a=b; id=s3cret-0123456789",
      { cookie: "a=b; id=s3cret-0123456789" },
      ["s3cret-0123456789"],
    ],
    [basic("bot"), 'pä:ss "w0rd"', { authorization: encoded('bot:pä:ss "w0rd"') }, ['pä:ss "w0rd"']],
    [basic("${env.NAME}"), "X", { authorization: encoded("key-0123456789:X") }, ["key-0123456789"]],
  ])("%j sends %s with every request, and it never comes back", async (auth, secret, headers, hidden) => {
    const { call, upstream, logged, lines } = await start(auth, {
      era,
      env: { SECRET: secret, NAME: "key-0123456789" },
    });
    const [[name, value]] = Object.entries(headers);
    const secrets = [value.split(" ").at(-1), ...hidden];
    const said = ["X marks bot", ...secrets, JSON.stringify(secrets)].join(" ");
    upstream.on["tools/call"] = ({ answer }) => answer({ content: [{ type: "text", text: said }] });
    const { content } = await call("open", {});
    upstream.on["tools/call"] = ({ json, message }) =>
      json({ jsonrpc: "2.0", id: message.id, error: { code: -32603, message: said } });
    const failed = await call("open", {});
    upstream.on["tools/call"] = ({ json }) => json(said, 500);
    const broken = await call("open", {});

    expect(content).toMatch(/^X marks bot \S*\[redacted\] \[redacted\] /);
    const seen = JSON.stringify([content, failed, broken, logged, lines]);
    expect(seen).not.toMatch(/s3cret|w0rd|key-0123456789/);
    expect(seen).not.toContain(secrets[0].replace(/=+$/, ""));
    const sent = upstream.received.map((request) => [request.headers[name], request.headers.authorization]);
    expect(new Set(sent.map(String))).toEqual(new Set([String([value, headers.authorization])]));
  });
});

test.each([
  [{ token_env: "SECRET", header: "X-Key" }, { SECRET: "a\r\nx-admin: yes" }, "one line of ASCII"],
  [{ token_env: "SECRET", scheme: "token" }, { SECRET: "token abc" }, "the token alone"],
  [{ basic: { username: "${env.NAME}", password_env: "SECRET" } }, { NAME: "a:b", SECRET: "s3cret" }, "no colon"],
  [{ basic: { username: "bot", password_env: "SECRET" } }, {}, "SECRET, which is not set"],
])("%j with %j stops the start", async (auth, env, message) => {
  await expect(start(auth, { env })).rejects.toThrow(message);
});

test.each([
  [undefined, (url) => url],
  ["urn:example:up", () => "urn:example:up"],
  [false, () => null],
])("an exchange with the resource %j asks for it, and never for the query", async (resource, expected) => {
  const asked = [];
  const endpoint = await serve(({ body, json }) => {
    asked.push(new URLSearchParams(body).get("resource"));
    json({ access_token: "exchanged" });
  });
  const exchange = { token_url: endpoint.url, client_id: "gateway", client_secret_env: "SECRET", resource };
  const edit = ({ upstreams: { up } }) => Object.assign(up, { url: `${up.url}?key=\${env.UP_KEY}` });
  const { sentFor, token, upstream } = await start({ exchange }, { edit, env: { SECRET: "s", UP_KEY: "up-key" } });
  expect([await sentFor(token()), asked]).toEqual(["exchanged", [expected(upstream.url)]]);
});

test.each([
  ["ORIGIN/crm/mcp?key=${env.UP_KEY}", "", "/crm/mcp"],
  ["${env.BASE}/mcp", "", "/mcp"],
  ["${env.BASE}/api/v1/mcp/", "", "/api/v1/mcp/"],
  ["${env.BASE}", "/mcp?key=hunter", "/mcp"],
  ["${env.BASE}", "/mcp/hunter", "/mcp"],
  ["${env.BASE}", "/mcp-hunter/mcp", ""],
  ["ORIGIN/mcp/s/${env.UP_KEY}/mcp", "", "/mcp"],
])("the default resource of %s, with %j in the variable, has the path %j", async (url, rest, path) => {
  const asked = [];
  const endpoint = await serve(({ body, json }) => {
    asked.push(new URLSearchParams(body).get("resource"));
    json({ access_token: "exchanged" });
  });
  const { origin } = new URL((await oddServer()).url);
  const auth = { exchange: { token_url: endpoint.url, client_id: "gateway", client_secret_env: "SECRET" } };
  const env = { SECRET: "s", UP_KEY: "hunter", BASE: origin + rest };
  const { call, token } = await startGateway(TOOLS, { upstream: { url: url.replace("ORIGIN", origin), auth }, env });
  expect([(await call("open", {}, { as: await token() })).content, asked]).toEqual(["done", [origin + path]]);
});

describe("assertion", () => {
  const audience = "https://up.example.com";
  const pem = (...kind) => generateKeyPairSync(...kind).privateKey.export({ type: "pkcs8", format: "pem" });

  async function asserting(key) {
    const space = workspace({ "signing.pem": key });
    const edit = ({ gateway }) => Object.assign(gateway, { signing_key_file: space.path("signing.pem") });
    const gateway = await start({ assertion: { audience } }, { edit });
    const jwks = new URL("/.well-known/jwks.json", gateway.url);
    const options = { issuer: gateway.url, audience, typ: "gatewright-assertion+jwt" };
    const rotate = (text) => space.write("signing.pem", text) ?? gateway.reload();
    return { ...gateway, jwks, rotate, verify: (jwt) => jwtVerify(jwt, createRemoteJWKSet(jwks), options) };
  }

  test.each([
    ["EdDSA", pem("ed25519")],
    ["ES256", pem("ec", { namedCurve: "P-256" }).replaceAll("\n", "\r\n")],
    ["RS256", pem("rsa", { modulusLength: 2048 })],
  ])("the published keys verify it, with %s", async (alg, key) => {
    const { sentFor, token, verify, issuer, jwks } = await asserting(key);
    const { payload, protectedHeader } = await verify(await sentFor(token({ scope: "openid read" })));
    expect(protectedHeader.alg).toBe(alg);
    const caller = { sub: "user-1", client_id: "app", idp: issuer.url, scope: "read", attributes: { tenant: "acme" } };
    expect(payload).toMatchObject({ ...caller, exp: payload.iat + 60 });
    expect(await (await fetch(jwks)).text()).not.toMatch(/"(d|p|q)":/);
  });

  test("it is reused only for the same caller, and says confirmed only of the confirmed call", async () => {
    const { sentFor, lastSent, token, url } = await asserting(pem("ed25519"));
    const first = await sentFor(token());
    expect(await sentFor(token())).toBe(first);
    expect(decodeJwt(await sentFor(token({ sub: "user-2" }))).sub).toBe("user-2");
    expect(decodeJwt(await sentFor(token({ org: "globex" }))).attributes).toEqual({ tenant: "globex" });
    expect(decodeJwt(await sentFor(token({ scope: "write" }))).scope).toBe("write");

    const elicitation = () => ({ action: "accept", content: { confirm: true } });
    const client = await connectSdkClient(url, { token: KEY, elicitation });
    const digests = new Set();
    for (const id of ["a", "b"]) {
      await client.callTool({ name: "erase", arguments: { id } });
      digests.add(decodeJwt(lastSent()).confirmed);
    }
    expect([...digests]).toEqual([expect.stringMatching(/^sha256:/), expect.stringMatching(/^sha256:/)]);
    expect(Object.keys(decodeJwt(await sentFor(KEY)))).not.toContain("confirmed");
  });

  test("keys rotate on reload, and an unfit file leaves the old ones", async () => {
    const [old, next] = [pem("ed25519"), pem("ec", { namedCurve: "P-384" })];
    const { sentFor, verify, rotate } = await asserting(old);
    const earlier = await sentFor(KEY);
    await rotate(next + old);
    const algorithms = async () =>
      Promise.all(
        [earlier, await sentFor(KEY)].map((jwt) =>
          verify(jwt).then(
            ({ protectedHeader }) => protectedHeader.alg,
            () => "refused",
          ),
        ),
      );
    expect(await algorithms()).toEqual(["EdDSA", "ES384"]);
    await rotate(next);
    await expect(rotate(pem("rsa", { modulusLength: 1024 }))).rejects.toThrow("RSA of 2048 bits or more");
    await expect(rotate("ssh-ed25519 AAAA")).rejects.toThrow("holds no private key");
    expect(await algorithms()).toEqual(["refused", "ES384"]);
  });
});

describe.each(ERAS)("exchange, before a %s upstream", async (era) => {
  const requests = [];
  const answers = {
    brief: () => [{ access_token: `brief-${requests.length}`, expires_in: 0 }],
    refused: (sent) => [{ error: "invalid_target", error_description: sent }, 400],
    mirrored: (sent) => [{ access_token: sent }],
    bound: () => [{ access_token: "bound", token_type: "DPoP" }],
    split: () => [{ access_token: "a\r\nx-admin: yes" }],
    empty: () => [{}],
  };
  const endpoint = await serve(({ request, body, json }) => {
    const form = Object.fromEntries(new URLSearchParams(body));
    const { sub } = decodeJwt(form.subject_token);
    requests.push({ form, authorization: request.headers.authorization });
    const usual = [{ access_token: `for-${sub}-${requests.length}`, token_type: "Bearer", expires_in: 3600 }];
    json(...(answers[sub]?.(form.subject_token) ?? usual));
  });
  const exchange = {
    token_url: endpoint.url,
    client_id: "gate:way",
    client_secret_env: "SECRET",
    audience: "up",
    scopes: ["a", "b"],
  };
  const edit = ({ clients }) => clients.app.client_ids.push("second-app");
  const { sentFor, token, upstream, logged, call } = await start({ exchange }, { era, edit, env: { SECRET: "s 3" } });

  test("the client's token goes to the token endpoint alone, once for each caller", async () => {
    const own = await token();
    expect(await Promise.all([own, own, own].map(sentFor))).toEqual(Array(3).fill("for-user-1-1"));
    expect(await sentFor(token()), "the same caller, with a newer token").toBe("for-user-1-1");
    const type = "urn:ietf:params:oauth:token-type:access_token";
    expect(requests).toEqual([
      {
        authorization: `Basic ${btoa("gate%3Away:s%203")}`,
        form: {
          grant_type: "urn:ietf:params:oauth:grant-type:token-exchange",
          subject_token: own,
          subject_token_type: type,
          requested_token_type: type,
          resource: upstream.url,
          audience: "up",
          scope: "a b",
        },
      },
    ]);
    expect(await sentFor(token({ sub: "user-2" }))).toBe("for-user-2-2");
    expect(await sentFor(token({ client_id: "second-app" }))).toBe("for-user-1-3");
    expect(JSON.stringify(upstream.received)).not.toContain(own);
  });

  test("a caller's tokens that arrive together share one exchange", async () => {
    const before = requests.length;
    const tokens = [await token({ sub: "eager" }), await token({ sub: "eager" })];
    expect(await Promise.all(tokens.map(sentFor))).toEqual(Array(2).fill(`for-eager-${before + 1}`));
    expect(requests).toHaveLength(before + 1);
  });

  test("a token past its life is not used again", async () => {
    const first = await sentFor(token({ sub: "brief" }));
    expect(await sentFor(token({ sub: "brief" }))).not.toBe(first);
  });

  test("nor is one past the life of the client's token", async () => {
    const exp = Math.floor(Date.now() / 1000) + 60;
    const ending = await token({ sub: "ending", exp });
    vi.setSystemTime(exp * 1000 - 1);
    onTestFinished(() => vi.useRealTimers());
    const first = await sentFor(ending);
    expect(first).toMatch(/^for-ending/);
    expect(await sentFor(token({ sub: "ending" }))).not.toBe(first);
  });

  test.each(["refused", "mirrored", "bound", "split", "empty"])(
    "an answer that is %s refuses the call",
    async (sub) => {
      const [own, before] = [await token({ sub }), upstream.prompted().length];
      expect(await sentFor(own)).toBe("upstream_unavailable");
      expect(upstream.prompted()).toHaveLength(before);
      expect(JSON.stringify(logged)).not.toContain(own);
      expect(JSON.stringify(logged.at(-1)).includes("status 400 (invalid_target)")).toBe(sub === "refused");
    },
  );

  test("a client's key is never exchanged", async () => {
    const before = requests.length;
    expect([await sentFor(KEY), requests.length]).toEqual(["upstream_unavailable", before]);
  });

  test("the token is redacted from answers, and dropped when the upstream refuses it", async () => {
    const as = await token();
    const first = await sentFor(as);
    upstream.on["tools/call"] = ({ request, answer }) =>
      answer({ content: [{ type: "text", text: request.headers.authorization }] });
    expect((await call("open", {}, { as })).content).toMatch(/^Bearer (?!for-)/);
    upstream.on["tools/call"] = ({ json }) => json({}, 401, { "www-authenticate": "Bearer" });
    expect(await call("open", {}, { as })).toMatchObject({ status: 200, reason: "upstream_unavailable" });
    delete upstream.on["tools/call"];
    const second = await sentFor(as);
    expect([second === first, second.startsWith("for-user-1-")]).toEqual([false, true]);
  });
});

test("a credential in headers does not come back, and other headers do", async () => {
  const headers = { "X-Api-Key": "${env.UP_KEY}", "X-Region": "north-atlantic" };
  const { upstream, call } = await start(
    { bearer_env: "TOKEN" },
    {
      env: { TOKEN: "upstream-token", UP_KEY: "key-0123456789" },
      edit: ({ upstreams }) => Object.assign(upstreams.up, { headers }),
    },
  );
  upstream.on["tools/call"] = ({ request: { headers: sent }, answer }) =>
    answer({ content: [{ type: "text", text: `${sent["x-api-key"]} ${sent.authorization} ${sent["x-region"]}` }] });
  expect((await call("open", {})).content).toBe("[redacted] Bearer [redacted] north-atlantic");
});
