// Puts a script (see scripted-server.js) behind an address or a command, and writes the catalog that allows all of it.
import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, localhostAllowedHostnames, validateHostHeader } from "@modelcontextprotocol/server";
import { serve } from "./peers.js";
import { buildScripted } from "./scripted-server.js";

const PROGRAM = fileURLToPath(new URL("scripted-stdio.js", import.meta.url));

export const OPEN = { scopes: ["read"], checks: [] };

function modernListener(script) {
  const handler = createMcpHandler(() => buildScripted("modern", script, handler.notify), { legacy: "reject" });
  return toNodeHandler(handler);
}

function legacyListener(script) {
  const sessions = new Map();
  return async (request, response, message) => {
    let transport = sessions.get(request.headers["mcp-session-id"]);
    if (!transport && "mcp-session-id" in request.headers) return response.writeHead(404).end();
    if (!transport) {
      transport = new StreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => sessions.set(id, transport),
        onsessionclosed: (id) => sessions.delete(id),
      });
      await (await buildScripted("legacy", script)).connect(transport);
    }
    await transport.handleRequest(request, response, message);
  };
}

function twoEraListener(script) {
  const [modern, legacy] = [modernListener(script), legacyListener(script)];
  return (request, response, message) => {
    const isModern = request.headers["mcp-method"] !== undefined;
    return (isModern ? modern : legacy)(request, response, message);
  };
}

/** The SDK's default: it answers the handshake too, but keeps no session. */
function sessionlessListener(script) {
  const handler = createMcpHandler(() => buildScripted("modern", script, handler.notify));
  return toNodeHandler(handler);
}

const LISTENERS = {
  modern: modernListener,
  legacy: legacyListener,
  both: twoEraListener,
  sessionless: sessionlessListener,
};

/** `{ url }` or `{ command }`, to spread into a catalog's upstream. `script` is the URL of the module. */
export async function scriptedUpstream({ era, transport = "http" }, script) {
  if (transport === "stdio") return { command: [process.execPath, PROGRAM, era, String(script)] };
  const listener = LISTENERS[era](await import(String(script)));
  const { url } = await serve(({ request, response, body }) =>
    validateHostHeader(request.headers.host, localhostAllowedHostnames()).ok
      ? listener(request, response, body ? JSON.parse(body) : undefined)
      : response.writeHead(403).end(),
  );
  return { url: `${url}/mcp` };
}

/** An entry with `policy` for each of a script's tools or prompts. */
export const entriesFor = (items, policy) => Object.fromEntries(Object.keys(items).map((name) => [name, policy]));
