import { readVariables, SetupError } from "./environment.js";
import { buildGatehouse, type Gatehouse } from "./gatehouse.js";
import type { Members } from "./json/types.js";
import { Forwarder } from "./pipeline/forwarder.js";
import { Pipeline } from "./pipeline/pipeline.js";
import { Redactor } from "./pipeline/redactor.js";
import type { Services } from "./services.js";
import { DEFINITION_FORMAT, type Definition } from "./settings.js";
import type { Upstreams } from "./upstream/upstreams.js";

/** What a reload swaps at once. A request keeps the generation that it started with. */
export interface Generation extends Gatehouse {
  readonly pipeline: Pipeline;
  /** The public keys of the gateway's assertions. */
  readonly jwks: Members | undefined;
  /** Puts its upstreams in force. Until then, building it has changed nothing. */
  commit(): void;
}

export async function buildGeneration(
  definition: Definition,
  services: Services,
  upstreams: Upstreams,
): Promise<Generation> {
  if (definition.format !== DEFINITION_FORMAT)
    throw new SetupError("The policy was generated for another runtime. Restart the gateway.");
  // All of them first, so that one message names every variable that is missing.
  readVariables(definition.variables, services.env, ["edge", "rules", "authorizers", "upstreams"]);
  const gatehouse = await buildGatehouse(definition, services);
  const { url, signingKeyFile, limits } = gatehouse.guard.settings;
  const signer = signingKeyFile
    ? await (await import("./upstream/assertion.js")).loadSigner(url, signingKeyFile)
    : undefined;
  const redactor = new Redactor(definition, services);
  const plan = upstreams.plan(definition, limits, redactor, signer);
  const pipeline = new Pipeline(gatehouse, new Forwarder(plan.byName, redactor, gatehouse.recorder, services));
  const commit = (): void => {
    services.buffers.setLimits(limits);
    plan.commit();
  };
  return { ...gatehouse, pipeline, jwks: signer?.jwks, commit };
}
