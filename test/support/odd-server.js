// A legacy HTTP server with no sessions, for tests of what real servers and the proxies before them do.
import { serve } from "./peers.js";

export const DONE = { content: [{ type: "text", text: "done" }] };

const RESULTS = {
  initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "odd", version: "1" } },
  "tools/list": { tools: [{ name: "read", inputSchema: { type: "object" } }] },
  "tools/call": DONE,
};

/**
 * `server.quirk(exchange)` gives a true value if it has taken the request. Besides what `serve` gives, the exchange has
 * `message`, the usual `reply`, and `stream()`, which starts an event stream and gives the response.
 */
export async function oddServer(quirk) {
  const server = { quirk, received: [] };
  const { url } = await serve((exchange) => {
    const { request, response, body, json } = exchange;
    const message = JSON.parse(body || "{}");
    const result = RESULTS[message.method];
    const outcome = result ? { result } : { error: { code: -32601, message: "Method not found" } };
    const reply = { jsonrpc: "2.0", id: message.id, ...outcome };
    const stream = (headers) => response.writeHead(200, { "content-type": "text/event-stream", ...headers });
    server.received.push({ ...message, verb: request.method, path: request.url, headers: request.headers });
    if (server.quirk?.({ ...exchange, message, reply, stream })) return;
    if (request.method !== "POST") response.writeHead(405).end();
    else if (message.id === undefined || !message.method) response.writeHead(202).end();
    else json(reply);
  });
  const calls = () => server.received.filter(({ method }) => method === "tools/call");
  return Object.assign(server, { url: `${url}/mcp`, calls });
}

/** A quirk that takes every request for `method`. */
export const on = (method, handle) => (exchange) => {
  if (exchange.message.method !== method) return false;
  handle(exchange);
  return true;
};

export const event = (message) => `data: ${JSON.stringify(message)}\n\n`;
