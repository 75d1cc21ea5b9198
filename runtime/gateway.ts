import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { isLoopback } from "./edge/hosts.js";
import { SetupError } from "./environment.js";
import { LegacyFront } from "./front/legacy.js";
import { Sessions } from "./front/sessions.js";
import { Streams } from "./front/streams.js";
import { buildGeneration, type Generation } from "./generation.js";
import { FileDescriptors } from "./http/descriptors.js";
import { Endpoint } from "./http/endpoint.js";
import { startServer } from "./http/server.js";
import type { Gateway, GatewayOptions } from "./public-types.js";
import { closeServices, openServices, type Services } from "./services.js";
import type { Definition } from "./settings.js";
import { Upstreams } from "./upstream/upstreams.js";

const DEFAULT_PORT = 8080;
/** Within the thirty seconds that Kubernetes gives by default. */
const DRAIN_MS = 25_000;
const DRAIN_POLL_MS = 20;
const LAST_ANSWERS_MS = 100;

export class RunningGateway implements Gateway {
  readonly services: Services;
  readonly upstreams: Upstreams;
  generation: Generation;
  readonly #streams: Streams;
  readonly #sessions: Sessions;
  readonly #endpoint: Endpoint;
  readonly #descriptors: FileDescriptors;
  readonly #servers: Server[] = [];
  #reloads: Promise<unknown> = Promise.resolve();
  #closing: Promise<void> | undefined;

  constructor(generation: Generation, upstreams: Upstreams) {
    const current = (): Generation => this.generation;
    this.generation = generation;
    this.services = generation.services;
    this.upstreams = upstreams;
    this.#streams = new Streams(current);
    this.#sessions = new Sessions(upstreams, current);
    this.#descriptors = new FileDescriptors(this.services.log);
    this.#endpoint = new Endpoint(
      current,
      new LegacyFront(this.#sessions, this.#streams, upstreams, current),
      this.#streams,
      this.#descriptors,
    );
    upstreams.onNotice = (notice) => this.#streams.relay(notice);
    generation.commit();
  }

  readonly handle = (request: IncomingMessage, response: ServerResponse): void => {
    this.#endpoint.handle(request, response);
  };

  async listen(address?: string): Promise<AddressInfo> {
    const { hostname, port } = this.generation.guard.url;
    const server = await startServer(address ?? String((isLoopback(hostname) && port) || DEFAULT_PORT), this.handle);
    server.on("error", (error) =>
      this.services.log.error({ cause: error.message }, "A connection could not be accepted."),
    );
    server.on("connection", this.#descriptors.onConnection);
    this.#servers.push(server);
    return server.address() as AddressInfo;
  }

  reload(definition?: Definition): Promise<void> {
    const reloading = this.#reloads.then(async () => {
      const next = await buildGeneration(definition ?? this.generation.definition, this.services, this.upstreams);
      if (this.#closing) throw new SetupError("The gateway is shutting down.");
      this.services.audit.reopen();
      next.commit();
      this.generation = next;
      this.#streams.decideAgain();
    });
    this.#reloads = reloading.catch(() => {});
    return reloading;
  }

  close(): Promise<void> {
    this.#closing ??= this.#drain();
    return this.#closing;
  }

  async #drain(): Promise<void> {
    this.#endpoint.isDraining = true;
    for (const server of this.#servers) server.close();
    const deadline = Date.now() + DRAIN_MS;
    while (this.#endpoint.handling + this.#endpoint.openRequests > 0 && Date.now() < deadline) {
      this.#streams.endAll();
      this.#sessions.abandonQuestions();
      await sleep(DRAIN_POLL_MS);
    }
    // Calls that are still open fail with their upstreams, and are recorded and answered before their connections go.
    await this.upstreams.close();
    if (this.#endpoint.handling > 0) await sleep(LAST_ANSWERS_MS);
    this.#sessions.close();
    for (const server of this.#servers) server.closeAllConnections();
    this.#descriptors.close();
    await closeServices(this.services);
  }
}

export async function openGateway(definition: Definition, options: GatewayOptions = {}): Promise<RunningGateway> {
  const services = await openServices(options);
  const upstreams = new Upstreams(services);
  try {
    return new RunningGateway(await buildGeneration(definition, services, upstreams), upstreams);
  } catch (error) {
    await closeServices(services);
    throw error;
  }
}
