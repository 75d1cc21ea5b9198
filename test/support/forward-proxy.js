// A forward proxy on loopback. It alone knows where the reserved names in `hosts` lead, and it reaches nothing else.
import { once } from "node:events";
import { createServer, request as httpRequest } from "node:http";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { afterFile } from "./workspace.js";

/** `hosts` maps `NAME:PORT` to a loopback server's URL. Like most proxies, it tunnels to port 443 only. */
export async function forwardProxy(hosts) {
  const seen = [];
  const portFor = ({ method, url, headers }, target) => {
    seen.push({ method, url, headers });
    return hosts[target] && Number(new URL(hosts[target]).port);
  };
  const server = createServer((request, response) => {
    const { hostname, port: given, pathname, search } = new URL(request.url);
    const port = portFor(request, `${hostname}:${given || 80}`);
    if (!port) return response.writeHead(407).end();
    const { "proxy-authorization": _, ...headers } = request.headers;
    const options = { host: "127.0.0.1", port, path: pathname + search, method: request.method, headers, agent: false };
    const forwarded = httpRequest(options, (answer) =>
      pipeline(answer, response.writeHead(answer.statusCode, answer.headers), () => {}),
    );
    request.pipe(forwarded.on("error", () => response.destroy()));
  });
  server.on("connect", (request, socket) => {
    const port = portFor(request, request.url);
    afterFile(() => socket.destroy());
    if (!port || !request.url.endsWith(":443"))
      return socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterFile(() => server.close().closeAllConnections());
  return { address: `127.0.0.1:${server.address().port}`, seen };
}
