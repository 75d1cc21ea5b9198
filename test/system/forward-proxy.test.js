// The generated package behind the real tinyproxy, which hands on to a proxy that alone knows the reserved names.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";
import { expect, test } from "vitest";
import { forwardProxy } from "../support/forward-proxy.js";
import { eventually, startPackage, tool } from "../support/gateway.js";
import { oddServer } from "../support/odd-server.js";
import { freePort } from "../support/ports.js";
import { afterFile, run, workspace } from "../support/workspace.js";

const space = workspace();

/** Puts TLS for `name` before a loopback server. */
async function withTls(name, { url }) {
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=${name}`;
  const made = await run("openssl", [...request.split(" "), "-addext", `subjectAltName=DNS:${name}`], {
    cwd: space.dir,
  });
  expect(made.status, made.output).toBe(0);
  const server = createServer({ key: space.read("key.pem"), cert: space.read("cert.pem") }, (socket) =>
    pipeline(socket, connect(new URL(url).port, "127.0.0.1"), socket, () => {}),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterFile(() => void server.close());
  return `https://127.0.0.1:${server.address().port}`;
}

async function tinyproxy(next) {
  const port = await freePort();
  const lines = [`Port ${port}`, "Listen 127.0.0.1", "BasicAuth me secret", "ConnectPort 443", `Upstream http ${next}`];
  space.write("tinyproxy.conf", `${lines.join("\n")}\n`);
  const child = spawn("tinyproxy", ["-d", "-c", space.path("tinyproxy.conf")], { stdio: "ignore" });
  await once(child, "spawn");
  afterFile(() => child.kill());
  await eventually(() => once(connect(port, "127.0.0.1").end(), "connect"));
  return `http://me:secret@127.0.0.1:${port}`;
}

test("http and https upstreams are reached through it, and a certificate for another name is refused", async () => {
  const server = await oddServer();
  const secure = await withTls("secure.test", server);
  const next = await forwardProxy({
    "plain.test:8000": server.url,
    "secure.test:443": secure,
    "other.test:443": secure,
  });
  const proxy = await tinyproxy(next.address);
  const urls = {
    plain: "http://plain.test:8000/mcp",
    secure: "https://secure.test/mcp",
    other: "https://other.test/mcp",
  };
  const edit = ({ upstreams, clients }) => {
    for (const [name, url] of Object.entries(urls)) upstreams[name] = { url, tools: { read: tool() } };
    clients.bot.tools = ["*"];
  };
  const env = {
    http_proxy: proxy,
    https_proxy: proxy,
    no_proxy: "none.test",
    NODE_EXTRA_CA_CERTS: space.path("cert.pem"),
  };
  const { call } = await startPackage({ read: tool() }, { edit, env });
  const replies = await Promise.all(Object.keys(urls).map((name) => call(`${name}__read`, {})));
  expect(replies.map(({ reason, content }) => reason ?? content)).toEqual(["done", "done", "upstream_unavailable"]);
  expect(
    server
      .calls()
      .map(({ headers }) => headers.host)
      .sort(),
  ).toEqual(["plain.test:8000", "secure.test"]);
});
