import type { JsonObject } from "../../../runtime/json/types.js";
import { toolListing } from "./listings.js";
import { readInputSchema } from "./read-schema.js";

export const NO_INPUT_SCHEMA = "Its input schema is missing, so it takes no arguments.";

export const lacksInputSchema = ({ inputSchema }: JsonObject): boolean => (inputSchema ?? null) === null;

/** What is wrong with a tool as its server lists it, in sentences. */
export function problemsOf(tool: JsonObject): string[] {
  const [flaw] = readInputSchema(tool.inputSchema).flaws;
  return [
    ...(lacksInputSchema(tool) ? [NO_INPUT_SCHEMA] : []),
    ...(flaw ? [`Its input schema ${flaw.problem}. It can be allowed only with a corrected one under input.`] : []),
    ...toolListing(tool).problems,
  ];
}
