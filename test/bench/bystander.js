// How long one caller's small calls take while another sends the worst that the limits allow.
import { setTimeout as sleep } from "node:timers/promises";
import { peer, startGateway, tokenFor, toolName } from "./contenders.js";
import { callOnce } from "./load.js";
import { run, start } from "./stage.js";
import { INPUTS, REDACTIONS, TOOLS } from "./worst-inputs.js";

const PAUSE_MS = 10;

export async function bystander({ rounds, seconds, nodeFlags }) {
  const upstream = await start((port) => [...peer("worst-upstream"), port]);
  const edit = (catalog) => {
    catalog.redactions = REDACTIONS;
    catalog.upstreams.worst = { url: upstream.url, protocol: "2026-07-28", prefix: "", tools: TOOLS };
  };
  const gateway = await startGateway("bystander", { nodeFlags, edit });
  const [own, other] = await Promise.all([tokenFor("bystander"), tokenFor("other")]);
  for (let call = 0; call < 1000; call++) await callOnce(gateway, own, toolName(0));

  const rows = [];
  for (const [input, [work]] of Object.entries(INPUTS)) {
    const [program, ...script] = peer("worst-caller");
    let endings;
    const calling = run(program, [...script, gateway.url, other, input, (rounds * seconds) / 2]);
    calling.then(({ stdout }) => (endings = Object.keys(JSON.parse(stdout))));
    const times = [];
    while (!endings) {
      const startedAt = performance.now();
      await callOnce(gateway, own, toolName(0));
      times.push(performance.now() - startedAt);
      await sleep(PAUSE_MS);
    }
    // A refusal would cost less, and flatter the figure.
    if (endings.join() !== (input === "unknown" ? "error" : "served")) throw new Error(`${work} ended as ${endings}`);
    times.sort((left, right) => left - right);
    const [value, slowest] = [times[Math.floor(times.length * 0.99)], times.at(-1)];
    rows.push({ work: `a bystander's p99 beside ${work}`, value, slowest, unit: "ms", atMost: 100 });
  }
  await Promise.all([gateway.stop(), upstream.stop()]);
  return rows;
}
