import { loadDefinition } from "../../../generator/emit/load.ts";
import { checkArguments } from "../../../runtime/policy/arguments.ts";
import { catalogWith, modelOf } from "../catalog/compile.js";

export const READ = { effect: "read", scopes: ["read"], checks: [] };

export const object = (properties, more) => ({ type: "object", properties, ...more });
export const ref = (name) => ({ $ref: `#/$defs/${name}` });

/** The model of one pinned tool for each input schema, named by its key. */
export function modelWith(inputSchemas, policy) {
  const tools = Object.entries(inputSchemas).map(([name, inputSchema]) => ({ name, inputSchema }));
  const entries = Object.fromEntries(tools.map(({ name }) => [name, { ...READ, ...policy }]));
  return modelOf(catalogWith(entries), { docs: { tools } });
}

/** What the generated code says of each tool's arguments: "fits", or its refusal. */
export async function judgesOf(inputSchemas, policy) {
  const names = Object.keys(inputSchemas);
  const { routes } = await loadDefinition(modelWith({ ...Object.values(inputSchemas) }, policy));
  const judgeOf = (route) => (args) => checkArguments(route, args)?.message ?? "fits";
  return Object.fromEntries(routes.map((route) => [names[route.upstreamName], judgeOf(route)]));
}
