import { RecordSecrets } from "./audit/record-secrets.js";
import { Recorder } from "./audit/recorder.js";
import { EdgeGuard, type Identify, identifyClients } from "./edge/guard.js";
import { readVariables } from "./environment.js";
import { digestOf } from "./json/canonical.js";
import { Checkpoint } from "./pipeline/checkpoint.js";
import { Examiner } from "./pipeline/examiner.js";
import { connectAuthorizers } from "./policy/oracles.js";
import type { Principals } from "./policy/principals.js";
import { Rulebook } from "./policy/rulebook.js";
import type { Services } from "./services.js";
import type { Definition, EdgeSettings } from "./settings.js";

/** All that decides, for one definition and its environment. A reload builds a new one. */
export interface Gatehouse {
  readonly definition: Definition;
  readonly services: Services;
  readonly rulebook: Rulebook;
  readonly guard: EdgeGuard;
  readonly recorder: Recorder;
  readonly checkpoint: Checkpoint;
}

export type Identifier = (
  definition: Definition,
  edge: EdgeSettings,
  principals: Principals,
  services: Services,
) => Promise<Identify>;

export async function buildGatehouse(
  definition: Definition,
  services: Services,
  identifier: Identifier = identifyClients,
): Promise<Gatehouse> {
  const edge = definition.edge(readVariables(definition.variables, services.env, ["edge", "rules"]) as never);
  const rulebook = new Rulebook(definition, services.env);
  const guard = new EdgeGuard(definition.name, edge, await identifier(definition, edge, rulebook.principals, services));
  const secrets = new RecordSecrets(definition, edge, services.env);
  const recorder = new Recorder(services, secrets, definition.policyVersion, digestOf(rulebook.env));
  const evaluate = connectAuthorizers(definition, services.env);
  const examiner = new Examiner(definition, services, recorder);
  const checkpoint = new Checkpoint({ services, rulebook, recorder, examiner, evaluate, limits: edge.limits });
  return { definition, services, rulebook, guard, recorder, checkpoint };
}
