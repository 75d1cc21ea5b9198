// Habits of servers from before 2026-07-28, which an official one shows only when set up for them.
import { expect, test } from "vitest";
import { startGateway, tool } from "../support/gateway.js";
import { serve } from "../support/peers.js";

const TOOLS = { read: tool() };
const DONE = { content: [{ type: "text", text: "done" }] };

/** A process that speaks `revision`, and runs `onUnknown` for a method that it does not know. */
function processThat(onUnknown, revision = "2025-06-18") {
  const results = { initialize: { protocolVersion: revision, capabilities: {} }, "tools/call": DONE };
  const program = `require("node:readline").createInterface(process.stdin).on("line", (line) => {
    const { id, method } = JSON.parse(line);
    const result = ${JSON.stringify(results)}[method];
    if (result) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
    else if (id !== undefined) ${onUnknown};
  })`;
  return { command: [process.execPath, "-e", program] };
}

test.each([
  ["says nothing to the probe", processThat(""), ["done", "done"]],
  ["speaks the first revision", processThat("process.exit(1)", "2024-11-05"), ["done", "done"]],
  ["speaks an unknown revision", processThat("process.exit(1)", "2025-09-09"), ["done", "done"]],
  ["ends when it is probed", processThat("process.exit(1)"), ["done", "done"]],
  [
    "names a revision from before the protocol",
    processThat("process.exit(1)", "1999-01-01"),
    ["upstream_invalid", "upstream_invalid"],
  ],
])("a process that %s", async (_, upstream, outcomes) => {
  const { call } = await startGateway(TOOLS, { upstream });
  const replies = [await call("read", {}), await call("read", {})];
  expect(replies.map(({ reason, content }) => reason ?? content)).toEqual(outcomes);
});

test("a stream that the server ends early is resumed, and the call is not sent again", async () => {
  const calls = [];
  const { url } = await serve(({ request, response, body, json }) => {
    const { id, method } = JSON.parse(body || "{}");
    const stream = (text) => response.writeHead(200, { "content-type": "text/event-stream" }).end(text);
    if (method === "initialize") {
      const result = { protocolVersion: "2025-11-25", capabilities: {} };
      json({ jsonrpc: "2.0", id, result }, 200, { "mcp-session-id": "s" });
    } else if (method === "tools/call") stream(`id: event-${calls.push(id)}\nretry: 1\ndata:\n\n`);
    else if (request.headers["last-event-id"] === "event-1")
      stream(`data: ${JSON.stringify({ jsonrpc: "2.0", id: calls[0], result: DONE })}\n\n`);
    else response.writeHead(request.method === "POST" ? 202 : 405).end();
  });
  const { call } = await startGateway(TOOLS, { upstream: { url, protocol: "2025-11-25" } });
  expect((await call("read", {})).content).toBe("done");
  expect(calls).toHaveLength(1);
});
