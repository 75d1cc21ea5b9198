import { Cancellation } from "../cancellation.js";
import { Fault } from "../channel/channel.js";
import { andThen, type Eventually } from "../eventually.js";
import type { Allowed, Errand } from "../pipeline/checkpoint.js";
import { NO_CAPABILITIES, relayed } from "../protocol/capabilities.js";
import type { Failed } from "../protocol/outcomes.js";
import type { UpstreamSettings } from "../settings.js";
import { deadline } from "../timers.js";
import type { Answer, Connection, Round, Unwatch, UpstreamCall, Watcher } from "./connection.js";
import type { Credentials } from "./credentials.js";
import type { Instance } from "./instance.js";
import { Instances, type Surroundings } from "./instances.js";
import { type Approach, type Lease, Leases } from "./leases.js";
import type { Parking } from "./parking.js";

export type { Lease };

/** What a front may add to an allowed call. */
export type Particulars = Omit<
  UpstreamCall,
  "caller" | "method" | "params" | "headers" | "paramHeaders" | "resumption" | "renewHeaders"
> & {
  /** The client's era. */
  readonly isModern: boolean;
};

const callEnded = (): Fault =>
  new Fault("upstream_unavailable", "The call that asked has ended, or is with another replica");

/** One upstream. It sends only calls that the checkpoint has allowed, and fails with a `Fault` only. */
export class Upstream {
  readonly settings: UpstreamSettings;
  readonly instances: Instances;
  /** Replaced on a reload, which may bring a new signing key. */
  credentials: Credentials | undefined;
  readonly #leases: Leases;
  readonly #parking: Parking;

  constructor(settings: UpstreamSettings, surroundings: Surroundings, parking: Parking) {
    this.settings = settings;
    this.instances = new Instances(settings, surroundings);
    this.#leases = new Leases(settings, this.instances, () => this.credentials);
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
      return this.#leases.acquireForOlderClient(errand, approach, spec);
    if (!errand.resumption?.isParked) return this.#leases.acquire(errand, approach, spec);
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
      ? () =>
          this.#leases
            .renewal(allowed, approach.place)()
            .catch(() => approach.headers)
      : undefined;
    if (resumption?.isParked) return this.#resume(allowed, { ...particulars, caller, resumption, renewHeaders });
    const { notify, wantsProgress, logLevel, trace } = particulars;
    const { headers } = approach;
    return this.#leases.use(allowed, lease, ({ connection, instance }) =>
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
    return this.#leases.use(allowed, lease, async ({ approach, connection, instance }) => {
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
    const timer = deadline(this.#leases.limitOf(allowed), cancel);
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
