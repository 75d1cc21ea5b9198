// A legacy stdio server whose tool prints what its argument says, with ID for the request's id and REPLY for the answer.
// Its environment sets how it starts.
import { appendFileSync, existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const { STARTS, START_MS, BROKEN_WHILE, BREAKS_AT = "start", ON_PROBE, ERAS = "legacy", ECHOES } = process.env;
if (STARTS) appendFileSync(STARTS, `${process.pid}\n`);
if (START_MS) await sleep(Number(START_MS));

function reach(step) {
  if (step === BREAKS_AT && BROKEN_WHILE && existsSync(BROKEN_WHILE))
    process.stderr.write("no licence", () => process.exit(3));
  else return true;
}

const RESULTS = {
  "server/discover": ERAS.includes("modern") && { supportedVersions: ["2026-07-28"], capabilities: { tools: {} } },
  initialize: ERAS.includes("legacy") && {
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "noisy" },
  },
  "tools/list": { tools: [{ name: "print", inputSchema: { type: "object" } }] },
};

let isHung = false;

function receive(line) {
  const { id, method, params } = JSON.parse(line);
  if (ECHOES) console.log(line);
  if (isHung || id === undefined || !method || !reach(method)) return;
  // As a server reads it that keeps ids in 32 bits.
  const envelope = { jsonrpc: "2.0", id: id | 0 };
  if (method === "tools/call") {
    const { output = "REPLY\n", crash } = params.arguments;
    if (crash) process.exit(1);
    const reply = JSON.stringify({ ...envelope, result: { content: [{ type: "text", text: "done" }] } });
    process.stdout.write(
      output.replaceAll("ID", id).replaceAll("LONG", "x".repeat(100_000)).replaceAll("REPLY", reply),
    );
    return;
  }
  const habit = method === "server/discover" ? ON_PROBE : undefined;
  if (habit === "exits") process.exit(1);
  isHung = habit === "hangs" || habit === "refuses and hangs";
  if (habit === "hangs") return;
  const outcome = RESULTS[method]
    ? { result: RESULTS[method] }
    : { error: { code: -32601, message: "Method not found" } };
  console.log(JSON.stringify({ ...envelope, ...outcome }));
  if (habit === "refuses and exits") process.exit(1);
}

if (reach("start")) createInterface({ input: process.stdin }).on("line", receive);
