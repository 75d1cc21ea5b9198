import { randomBytes } from "node:crypto";
import { AuditLog } from "./audit/audit-log.js";
import { openSink } from "./audit/sinks.js";
import { Buffers } from "./buffers.js";
import type { IssuerKeys } from "./edge/issuer-keys.js";
import { type Environment, SetupError } from "./environment.js";
import { type Log, standardErrorLog } from "./log.js";
import type { GatewayOptions } from "./public-types.js";
import { Secret } from "./secret.js";
import { Slots } from "./slots.js";
import { MemoryStore } from "./store/memory.js";
import type { Store } from "./store/store.js";
import { WorkerPool } from "./workers/pool.js";

const MIN_SECRET_LENGTH = 16;

/** Hears what happens, for metrics. Every label is a name from the catalog or a fixed word. */
export interface Observer {
  decided(name: string, decision: string, reason: string): void;
  answered(upstream: string, outcome: string, seconds: number): void;
}

/** What outlives a reload. */
export interface Services {
  readonly env: Environment;
  readonly log: Log;
  readonly audit: AuditLog;
  readonly store: Store;
  readonly secret: Secret;
  /** Kept so that a reload while an issuer is down locks nobody out. */
  readonly issuerKeys: Map<string, IssuerKeys>;
  readonly inFlight: Slots;
  readonly buffers: Buffers;
  readonly workers: WorkerPool;
  observer?: Observer;
}

export async function openServices(options: GatewayOptions): Promise<Services> {
  const { env = process.env, log = standardErrorLog(), redis } = options;
  const given = env.GATEWRIGHT_SECRET?.trim() || undefined;
  if (redis && !given) throw new SetupError("Replicas need one GATEWRIGHT_SECRET between them. Set it to use Redis.");
  if (given && given.length < MIN_SECRET_LENGTH) {
    log.warn({}, `GATEWRIGHT_SECRET can be guessed. Make it at least ${MIN_SECRET_LENGTH} random characters.`);
  }
  const chosen = given ?? randomBytes(32).toString("hex");
  const secret = new Secret(chosen);
  const audit = new AuditLog(openSink(options.audit), log);
  try {
    const store = redis ? await (await import("./store/redis.js")).connectRedis(redis, secret, log) : new MemoryStore();
    return {
      env,
      log,
      audit,
      store,
      secret,
      issuerKeys: new Map(),
      inFlight: new Slots(),
      buffers: new Buffers(),
      workers: new WorkerPool(chosen),
    };
  } catch (error) {
    await audit.close();
    throw error;
  }
}

export async function closeServices({ audit, store, workers }: Services): Promise<void> {
  workers.close();
  await audit.close();
  store.close();
}
