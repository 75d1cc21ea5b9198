import { Cancellation } from "../cancellation.js";
import { Fault, type Headers } from "../channel/channel.js";
import { andThen, type Eventually } from "../eventually.js";
import type { Allowed, Errand } from "../pipeline/checkpoint.js";
import { type ClientCapabilities, NO_CAPABILITIES, relayed } from "../protocol/capabilities.js";
import type { Failed } from "../protocol/outcomes.js";
import type { UpstreamSettings } from "../settings.js";
import { deadline, TIMED_OUT, within } from "../timers.js";
import type { Answer, Connection, Round, Unwatch, UpstreamCall, Watcher } from "./connection.js";
import type { Credentials } from "./credentials.js";
import type { Instance } from "./instance.js";
import { type InstanceSpec, Instances, MIN_START_MS, type Place, type Surroundings } from "./instances.js";
import type { Parking } from "./parking.js";

/** What a front may add to an allowed call. */
export type Particulars = Omit<
  UpstreamCall,
  "caller" | "method" | "params" | "headers" | "paramHeaders" | "resumption" | "renewHeaders"
> & {
  /** The client's era. */
  readonly isModern: boolean;
};

/** How the gateway reaches the upstream for one call. */
export interface Approach {
  readonly place: Place;
  readonly headers: Headers;
  /** What must not come back. */
  readonly secrets: readonly string[];
}

/** A connected instance, held for one call. Whoever gets it releases `instance`. */
export interface Lease {
  readonly approach: Approach;
  readonly capabilities: ClientCapabilities;
  readonly spec: InstanceSpec;
  readonly instance: Instance;
  readonly connection: Connection;
}

const callEnded = (): Fault =>
  new Fault("upstream_unavailable", "The call that asked has ended, or is with another replica");

const statusOf = (fault: unknown): number | undefined => (fault instanceof Fault ? fault.status : undefined);

/** One upstream. It sends only calls that the checkpoint has allowed, and fails with a `Fault` only. */
export class Upstream {
  readonly settings: UpstreamSettings;
  readonly instances: Instances;
  /** Replaced on a reload, which may bring a new signing key. */
  credentials: Credentials | undefined;
  readonly #parking: Parking;

  constructor(settings: UpstreamSettings, surroundings: Surroundings, parking: Parking) {
    this.settings = settings;
    this.instances = new Instances(settings, surroundings);
    this.#parking = parking;
  }

  approach(errand: Errand): Eventually<Approach> {
    const place = this.instances.placeOf(errand.persona);
    if (!place) throw new Fault("upstream_unavailable", "The caller's values cannot stand in its command or headers");
    return andThen(this.credentials?.authenticate(errand), (credential) => ({
      place,
      headers: credential ? { ...place.headers, ...credential.headers } : place.headers,
      secrets: credential ? [...credential.secrets, ...place.secrets] : place.secrets,
    }));
  }

  /** All that can refuse a call before it is sent, so that the record of an allowed call comes after it. */
  acquire(errand: Errand, approach: Approach, particulars: Particulars): Eventually<Lease> {
    const capabilities = relayed(particulars.capabilities, this.settings.relay);
    const spec = { place: approach.place, capabilities, prefersLegacy: false };
    // A call that a modern upstream has asked about goes on in that era.
    if (!particulars.isModern && capabilities !== NO_CAPABILITIES && !errand.resumption)
      return this.#acquireForOlderClient(errand, approach, spec);
    if (!errand.resumption?.isParked) return this.#acquire(errand, approach, spec, true);
    const instance = this.#parking.instanceOf(errand.resumption.state ?? "");
    if (!instance) throw callEnded();
    instance.hold();
    return { approach, capabilities, spec, instance, connection: instance.connection as Connection };
  }

  call(allowed: Allowed, lease: Lease, particulars: Particulars): Promise<Answer> {
    const { method, params, paramHeaders, resumption } = allowed;
    const { approach, capabilities } = lease;
    const caller = allowed.identity.key;
    const renewHeaders = this.credentials?.isPerCaller
      ? () => this.#renewal(allowed, approach.place)().catch(() => approach.headers)
      : undefined;
    if (resumption?.isParked) return this.#resume(allowed, { ...particulars, caller, resumption, renewHeaders });
    const { notify, wantsProgress, logLevel, trace } = particulars;
    const { headers } = approach;
    return this.#use(allowed, lease, ({ connection, instance }) =>
      this.#timed(allowed, instance, particulars.cancellation, (cancellation) =>
        connection.call({
          caller,
          method,
          params,
          headers,
          paramHeaders,
          resumption,
          capabilities,
          cancellation,
          notify,
          wantsProgress,
          logLevel,
          trace,
          renewHeaders,
        }),
      ),
    );
  }

  watch(allowed: Allowed, lease: Lease, watcher: Watcher): Promise<Unwatch | Failed> {
    return this.#use(allowed, lease, async ({ approach, connection, instance }) => {
      let release: (() => void) | undefined;
      const end = (): boolean => {
        const wasWatching = release !== undefined;
        release?.();
        release = undefined;
        return wasWatching;
      };
      let isLost = false;
      const onLost = (): void => {
        isLost = true;
        if (end()) watcher.onLost();
      };
      const unwatch = await connection.watch(allowed.params.uri as string, approach.headers, {
        onUpdate: watcher.onUpdate,
        onLost,
      });
      if (typeof unwatch !== "function") return unwatch;
      release = instance.holdForWatch();
      // An upstream can acknowledge a subscription and end it in one write.
      if (isLost) onLost();
      return () => end() && unwatch();
    });
  }

  async #resume(allowed: Allowed, round: Round): Promise<Answer> {
    const parked = this.#parking.take(round.resumption?.state ?? "");
    if (!parked) throw callEnded();
    const { call, instance } = parked;
    try {
      return await this.#timed(allowed, instance, round.cancellation, (cancellation) =>
        call.resume({ ...round, cancellation }),
      );
    } finally {
      instance.release();
    }
  }

  /** Tries the handshake with an upstream that may speak both eras. If that fails, the client is served the usual way. */
  async #acquireForOlderClient(errand: Errand, approach: Approach, spec: InstanceSpec): Promise<Lease> {
    const { eras } = this.instances;
    if (eras.needsProbe) await this.#probe(errand, approach);
    if (!eras.maySpeakBoth(spec.place.text)) return this.#acquire(errand, approach, spec, true);
    try {
      return await this.#acquire(errand, approach, { ...spec, prefersLegacy: true }, true);
    } catch (fault) {
      if (!(fault instanceof Fault) || fault.status === 429) throw fault;
      const lease = await this.#acquire(errand, approach, spec, true);
      eras.noteFallback(spec.place.text, fault);
      return lease;
    }
  }

  async #acquire(errand: Errand, approach: Approach, spec: InstanceSpec, mayRetry: boolean): Promise<Lease> {
    const { instances } = this;
    const { place, headers } = approach;
    if (instances.eras.needsProbe) await this.#probe(errand, approach);
    const instance = instances.instanceFor(errand.identity.key, spec);
    const pinned = errand.method === "tools/call" ? errand.route?.pinnedSchema : undefined;
    instance.hold();
    instance.headers = headers;
    instance.secrets = approach.secrets;
    if (this.credentials?.isPerCaller) instance.renewHeaders = this.#renewal(errand, place);
    try {
      const isReady = instance.connection && (pinned ? instance.schemas.isFresh : errand.method !== "resources/list");
      const connection = isReady
        ? (instance.connection as Connection)
        : await this.#inTime(errand, this.#prepare(instance, headers, pinned));
      instance.markReady();
      if (pinned && instance.schemas.digestOf(errand.params.name as string) !== pinned) {
        throw new Fault(
          "tool_drifted",
          `Its tool ${errand.params.name} is gone, or its input schema is not the pinned one`,
        );
      }
      if (instance.peer?.channel.isClogged) throw new Fault("upstream_busy", "The process does not read its input");
      return { approach, capabilities: spec.capabilities, spec, instance, connection };
    } catch (fault) {
      const isSessionLost = this.#noteFault(fault, errand, instance, spec);
      instance.release();
      if (!isSessionLost || !mayRetry) throw fault;
      return this.#acquire(errand, approach, spec, false);
    }
  }

  #probe(errand: Errand, { place, headers }: Approach): Promise<void> {
    return this.#inTime(errand, this.instances.probe(place, headers));
  }

  /** Runs `work` on the lease. It is run again, on a new session, only if the upstream has certainly not acted on it. */
  async #use<Value>(
    allowed: Allowed,
    lease: Lease,
    work: (lease: Lease) => Promise<Value>,
    mayRetry = true,
  ): Promise<Value> {
    const { approach, spec, instance } = lease;
    try {
      const value = await work(lease);
      this.instances.noteAnswer(allowed.identity.key, spec);
      return value;
    } catch (fault) {
      // Many servers answer 400 for a forgotten session, which does not prove that nothing ran.
      if (!this.#noteFault(fault, allowed, instance, spec) || statusOf(fault) !== 404 || !mayRetry) throw fault;
    }
    const renewed = await this.#acquire(allowed, approach, spec, false);
    try {
      return await this.#use(allowed, renewed, work, false);
    } finally {
      renewed.instance.release();
    }
  }

  /** Counts a crash, and gives up a credential or a session that the upstream has refused. True if it was the session. */
  #noteFault(fault: unknown, errand: Errand, instance: Instance, spec: InstanceSpec): boolean {
    const status = statusOf(fault);
    if (instance.hasCrashed) this.instances.noteCrash(errand.identity.key, spec);
    if (status === 401) this.credentials?.forget(errand);
    if (instance.kind === "stateless" || (status !== 404 && status !== 400)) return false;
    instance.retire();
    return true;
  }

  async #prepare(instance: Instance, headers: Headers, pinned: string | undefined): Promise<Connection> {
    const connection = await instance.connecting;
    // Each stream is a connection, so a stateless upstream with many callers is followed through a few of them.
    if (this.instances.pool.totalSize <= this.settings.maxInstances) connection.followLists(headers);
    if (pinned) await instance.schemas.refresh(connection, headers);
    return connection;
  }

  #renewal({ identity, persona }: Errand, place: Place): () => Promise<Headers> {
    return async () => ({
      ...place.headers,
      ...(await this.credentials?.authenticate({ identity, persona }))?.headers,
    });
  }

  #limitOf({ route }: Errand): number {
    return route?.timeoutMs ?? this.settings.timeoutMs;
  }

  async #inTime<Value>(errand: Errand, preparation: Promise<Value>): Promise<Value> {
    const value = await within(Math.max(this.#limitOf(errand), MIN_START_MS), preparation);
    if (value === TIMED_OUT) throw new Fault("upstream_timeout", "It was not ready in time");
    return value;
  }

  /** One round of a call, which the client's cancellation or the time limit ends. */
  async #timed(
    allowed: Allowed,
    instance: Instance,
    client: Cancellation,
    start: (cancellation: Cancellation) => Promise<Answer>,
  ): Promise<Answer> {
    if (client.isCancelled && !allowed.resumption?.isParked)
      throw new Fault("upstream_timeout", "The gateway stopped waiting for it");
    const cancellation = new Cancellation();
    const cancel = (): void => cancellation.cancel();
    const timer = deadline(this.#limitOf(allowed), cancel);
    client.onCancel = cancel;
    try {
      const answer = await start(cancellation);
      if (answer.kind !== "question" || !answer.parked) return answer;
      return this.#parking.park(answer, { call: answer.parked, instance }, allowed.identity.key) as Answer;
    } finally {
      clearTimeout(timer);
      client.onCancel = undefined;
    }
  }
}
