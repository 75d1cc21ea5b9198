// Finds out which era an upstream speaks, and connects in it.
import { Fault, type Headers } from "../channel/channel.js";
import { ownMember } from "../json/types.js";
import { LATEST_LEGACY, MODERN } from "../protocol/revisions.js";
import { TIMED_OUT, within } from "../timers.js";
import type { Connection } from "./connection.js";
import { connectLegacy } from "./legacy.js";
import { ModernConnection } from "./modern.js";
import type { Peer } from "./peer.js";

const MAX_SILENCE_MS = 5000;

export interface Attempt {
  /** Starts a process, or makes an HTTP channel. It throws if nobody wants the connection any more. */
  readonly openPeer: () => Peer;
  readonly headers: Headers;
  /** Gives headers whose credential is still valid. Without it, no stream is opened for what comes between requests. */
  readonly renew?: () => Promise<Headers>;
  /** How long an upstream may leave the probe unanswered before it is taken for a legacy one. */
  readonly silenceMs: number;
}

export function silenceWithin(timeoutMs: number): number {
  return Math.min(MAX_SILENCE_MS, timeoutMs / 2);
}

/** The revision to offer an upstream. It rejects if the upstream cannot be reached, or is busy. */
async function probe(peer: Peer, headers: Headers): Promise<string> {
  try {
    const answer = await new ModernConnection(peer).ask("server/discover", {}, headers);
    const revisions =
      answer.kind === "result" ? answer.result.supportedVersions : ownMember(answer.error.data, "supported");
    return [revisions].flat().includes(MODERN) ? MODERN : LATEST_LEGACY;
  } catch (fault) {
    if (fault instanceof Fault && fault.status !== undefined && fault.status !== 429) return LATEST_LEGACY;
    throw fault;
  }
}

/** The revision to offer an HTTP upstream. One that drops the probe, or leaves it open, is tried with a handshake. */
export async function probeServer({ openPeer, headers, silenceMs }: Attempt): Promise<string> {
  const probing = probe(openPeer(), headers);
  const found = await within(silenceMs, probing).catch((fault: Fault) => {
    if (fault.status === 429) throw fault;
  });
  if (typeof found === "string") return found;
  const peer = openPeer();
  try {
    await connectLegacy(peer, LATEST_LEGACY, headers);
    return LATEST_LEGACY;
  } catch (fault) {
    // The silence may have been a modern server's slow start.
    if ((await within(silenceMs, probing).catch(() => {})) === MODERN) return MODERN;
    throw fault;
  } finally {
    await peer.close(peer.legacyHeaders?.() ?? headers);
  }
}

/** Connects in a revision that is known. */
export async function connect({ openPeer, headers, renew, silenceMs }: Attempt, revision: string): Promise<Connection> {
  const peer = openPeer();
  if (revision !== MODERN) return connectLegacy(peer, revision, headers, renew);
  // Any answer shows that a process has started, which tells a crash at its start from one that a call causes.
  if (peer.channel.hasSession === undefined) await within(silenceMs, probe(peer, headers));
  return new ModernConnection(peer);
}

export interface Probed {
  readonly connection: Connection;
  /** The process hung or ended when it was probed, or started too slowly to answer. */
  readonly wasRestarted: boolean;
}

/** Starts a process and probes it. If that leaves it dead or silent, it is started again and offered the handshake first. */
export async function probeProcess({ openPeer, headers, renew, silenceMs }: Attempt): Promise<Probed> {
  const first = openPeer();
  try {
    const found = await within(silenceMs, probe(first, headers));
    if (found === MODERN) return { connection: new ModernConnection(first), wasRestarted: false };
    const connection =
      found === TIMED_OUT ? found : await within(silenceMs, connectLegacy(first, found, headers, renew));
    if (connection !== TIMED_OUT) return { connection, wasRestarted: false };
  } catch {
    // The second start says what is wrong, if it was not the probe.
  }
  // The two may need the same port or lock file.
  await first.close(headers);
  const second = openPeer();
  try {
    return { connection: await connectLegacy(second, LATEST_LEGACY, headers, renew), wasRestarted: true };
  } catch (fault) {
    // The silence may have been a modern server's slow start, which is over now that it has refused the handshake.
    second.legacyHeaders = undefined;
    const wasRefused = fault instanceof Fault && fault.status !== undefined;
    if (!wasRefused || (await within(silenceMs, probe(second, headers)).catch(() => {})) !== MODERN) throw fault;
    return { connection: new ModernConnection(second), wasRestarted: true };
  }
}
