// Sends one of the worst inputs without pause, and prints how many calls ended in which way. `worst-caller.js URL TOKEN INPUT SECONDS`
import { once } from "node:events";
import { request } from "node:http";
import { INPUTS } from "../worst-inputs.js";

const [url, token, input, seconds] = process.argv.slice(2);
const [, name, membersOf, connections] = INPUTS[input];
const meta =
  '"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}';
const body = Buffer.from(
  `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}",${meta},${membersOf()}}}`,
);
const headers = {
  authorization: `Bearer ${token}`,
  "content-type": "application/json",
  accept: "application/json",
  "mcp-protocol-version": "2026-07-28",
  "mcp-method": "tools/call",
  "mcp-name": name,
};

const endings = {};
const endsAt = Date.now() + seconds * 1000;

async function keepCalling() {
  while (Date.now() < endsAt) {
    const [response] = await once(request(url, { method: "POST", headers }).end(body), "response");
    let start;
    for await (const chunk of response) start ??= chunk.toString("latin1", 0, 1000);
    const ending = /"reason":"(\w+)"/.exec(start)?.[1] ?? (start.includes('"error"') ? "error" : "served");
    endings[ending] = (endings[ending] ?? 0) + 1;
  }
}

await Promise.all(Array.from({ length: connections }, keepCalling));
console.log(JSON.stringify(endings));
