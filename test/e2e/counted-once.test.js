// A call that takes several rounds counts once against a rate limit, and no round can be had for free again.
import { expect, test } from "vitest";
import { startGateway, tool } from "../support/gateway.js";

const YES = { confirm: { action: "accept", content: { confirm: true } } };

async function start(rate_limit) {
  const g = await startGateway({
    erase: tool({ name: "string" }, { effect: "destructive", confirm: "Erase?", rate_limit }),
  });
  const round = async (requestState, inputResponses, name = "a") => {
    const options = { capabilities: { elicitation: {} }, params: { requestState, inputResponses } };
    const { reason, result } = await g.call("erase", { name }, options);
    return { ending: reason ?? (result.requestState ? "asked" : "served"), state: result?.requestState };
  };
  return { ...g, round };
}

test("a limit of two lets two confirmed calls through", async () => {
  const { round } = await start("2/1h");
  const endings = [];
  for (let call = 0; call < 2; call++) endings.push((await round((await round()).state, YES)).ending);
  expect([...endings, (await round()).ending]).toEqual(["served", "served", "rate_limited"]);
});

test("a round that is sent again is counted", async () => {
  const { round, upstream } = await start("1/1h");
  const { state } = await round();
  const endings = (await Promise.all([round(state, YES), round(state, YES)])).map(({ ending }) => ending);
  expect([endings.sort(), upstream.calls().length]).toEqual([["rate_limited", "served"], 1]);
});

test("another call cannot use the round", async () => {
  const { round } = await start("1/1h");
  const { state } = await round();
  expect([(await round(state, YES, "b")).ending, (await round(state, YES)).ending]).toEqual(["rate_limited", "served"]);
});

test("a client that never answers is asked only so often for one count", async () => {
  const { round } = await start("1/1h");
  let [latest, rounds] = [await round(), 0];
  for (; latest.ending === "asked" && rounds < 50; rounds++) latest = await round(latest.state);
  expect([latest.ending, rounds]).toEqual(["rate_limited", 9]);
});
