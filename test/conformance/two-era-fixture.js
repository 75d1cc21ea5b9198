// The fixture as a server has it that gained 2026-07-28 by an upgrade of its SDK: it speaks both eras, and its older
// tools still send the client requests, which only works in a legacy session.
import * as fixture from "./fixture.js";

const OLDER = [
  "test_sampling",
  "test_elicitation",
  "test_elicitation_sep1034_defaults",
  "test_elicitation_sep1330_enums",
];

const requesting = (tool) => ({
  ...tool,
  run: (args, peer) => tool.run(args, { ...peer, ask: async ({ reply }) => ({ reply: await peer.request(reply) }) }),
});

export const { prompts, resources, complete } = fixture;

export const tools = {
  ...fixture.tools,
  ...Object.fromEntries(OLDER.map((name) => [name, requesting(fixture.tools[name])])),
};
