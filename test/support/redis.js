// A real Redis on loopback that keeps its data across a restart, as one in production would.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Redis } from "ioredis";
import { expect } from "vitest";
import { eventually } from "./gateway.js";
import { freePort } from "./ports.js";
import { afterFile, workspace } from "./workspace.js";

export async function startRedis(flags = []) {
  const [port, password, { dir }] = [await freePort(), "redis-password", workspace()];
  const url = `redis://:${password}@127.0.0.1:${port}`;
  const settings = ["--port", port, "--bind", "127.0.0.1", "--requirepass", password, "--appendonly", "yes"];
  let server;
  const start = async () => {
    server = spawn("redis-server", [...settings, ...flags].map(String), { cwd: dir });
    let log = "";
    server.stdout.on("data", (chunk) => (log += chunk));
    await once(server, "spawn");
    await eventually(() => expect(log).toContain("Ready to accept connections"));
  };
  const signal = (name) => server.kill(name);
  const stop = () => signal("SIGKILL") && once(server, "exit");
  const command = async (...words) => {
    const client = new Redis(url);
    return client.call(...words).finally(() => client.disconnect());
  };
  afterFile(stop);
  await start();
  return { url, password, start, stop, signal, command };
}
