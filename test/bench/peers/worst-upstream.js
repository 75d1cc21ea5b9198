// An upstream that gives the largest answers, and parses no request. `worst-upstream.js PORT`
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { ANSWERS } from "../worst-inputs.js";

const answers = Object.fromEntries(Object.entries(ANSWERS).map(([name, make]) => [name, Buffer.from(make())]));

createServer({ keepAliveTimeout: 3_600_000 }, async (request, response) => {
  const start = (await buffer(request).catch(() => Buffer.alloc(0))).toString("latin1", 0, 2000);
  const [, id] = /"id":([^,]+)/.exec(start) ?? [];
  if (!start.includes("tools/call")) return response.writeHead(404).end();
  response.writeHead(200, { "content-type": "application/json" });
  response.write(`{"jsonrpc":"2.0","id":${id},"result":{"resultType":"complete",`);
  response.write(answers[/"answer":"(\w+)"/.exec(start)?.[1]] ?? '"content":[]');
  response.end("}}");
}).listen(process.argv[2], "127.0.0.1");
