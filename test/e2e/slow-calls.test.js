// A call that is silent for `keep_alive` becomes an event stream, so that no proxy cuts it.
import { expect, test } from "vitest";
import { eventually, startGateway, tool } from "../support/gateway.js";
import { holdCalls } from "../support/operating.js";

const start = (keep_alive) =>
  startGateway({ read: tool({}) }, { edit: ({ gateway }) => Object.assign(gateway, { keep_alive }) });
const g = await start("20ms");

test.each([
  ["a modern client", async () => g],
  ["an older client", () => g.session()],
])("%s gets comments until the answer comes", async (_, connect) => {
  const held = holdCalls(g.upstream);
  const reply = await (await connect()).call("read", {}, { stream: true });
  await eventually(() => expect(reply.text).toMatch(/^(:\n\n){3,}$/));
  await held.until(1);
  held[0]();
  expect([reply.headers["content-type"], (await reply.ended).content]).toEqual(["text/event-stream", "late"]);
});

test.each(["application/json", "*/*", "application/json, text/event-stream;q=0"])(
  "a client that accepts %s still gets JSON, however late",
  async (accept) => {
    const held = holdCalls(g.upstream);
    const calling = g.call("read", {}, { headers: { accept } });
    await held.until(1);
    const other = await g.call("read", {}, { stream: true });
    await eventually(() => expect(other.text).toMatch(/^(:\n\n){3,}$/));
    held[0]();
    other.hangUp();
    expect(await calling).toMatchObject({ headers: { "content-type": "application/json" }, content: "late" });
  },
);

test("a call that is answered in time stays plain JSON", async () => {
  expect((await (await start("1h")).call("read", {})).headers["content-type"]).toBe("application/json");
});
