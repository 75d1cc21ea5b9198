import { connect } from "node:net";
import { expect, test } from "vitest";
import { eventually, launch, startPackage, tool } from "../support/gateway.js";
import { timesLogged, unreadiness } from "../support/operating.js";

test("out of file descriptors, the gateway says so once and is not ready, until it has them again", async () => {
  const { space } = await startPackage({ read: tool({}) });
  const command = `ulimit -n 200 && exec "$0" gateway/dist/main.js --listen 127.0.0.1:0`;
  const g = await launch(["-c", command, process.execPath], { program: "sh", cwd: space.dir });
  const idle = Array.from({ length: 300 }, () => connect(new URL(g.url).port, "127.0.0.1").on("error", () => {}));
  await eventually(async () => expect(await unreadiness(g.url)).toEqual(["out_of_file_descriptors"]));

  for (const socket of idle) socket.destroy();
  await eventually(async () => expect(await unreadiness(g.url)).toEqual([]));
  await eventually(() => expect(timesLogged(g, "available again")).toBe(1));
  expect([timesLogged(g, "out of file descriptors"), (await g.call("read", {})).content]).toEqual([1, "{}"]);
});
