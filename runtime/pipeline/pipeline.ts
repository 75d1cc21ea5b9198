import type { Gatehouse } from "../gatehouse.js";
import type { Members } from "../json/types.js";
import type { Failed, Outcome, Question } from "../protocol/outcomes.js";
import type { Refusal } from "../protocol/refusal.js";
import type { Definition } from "../settings.js";
import type { Unwatch, Watcher } from "../upstream/connection.js";
import type { Call } from "./call.js";
import { complete } from "./completion.js";
import type { Forwarder } from "./forwarder.js";
import { pinnedLists } from "./pinned-lists.js";
import { ResourceList } from "./resource-list.js";
import { mayRead } from "./visibility.js";

export type Handler = (call: Call) => Promise<Outcome>;

function capabilitiesOf({ routes }: Definition): Members {
  const offers = (method: string): boolean => routes.some((route) => route.method === method && route.policy);
  const [prompts, resources] = [offers("prompts/get"), offers("resources/read")];
  return {
    tools: { listChanged: true },
    prompts: prompts ? { listChanged: true } : undefined,
    resources: resources ? { listChanged: true, subscribe: true } : undefined,
    completions: prompts || resources ? {} : undefined,
    logging: {},
  };
}

/** The methods that clients of every revision share. It knows no revision and no transport. */
export class Pipeline {
  readonly capabilities: Members;
  readonly serverInfo: Members;
  readonly #gatehouse: Gatehouse;
  readonly #forwarder: Forwarder;
  readonly #handlers: ReadonlyMap<string, Handler>;

  constructor(gatehouse: Gatehouse, forwarder: Forwarder) {
    const { definition, checkpoint } = gatehouse;
    const resourceList = new ResourceList(gatehouse, forwarder);
    const guarded: Handler = (call) => checkpoint.decide(call, (errand) => forwarder.connect(errand, call));
    this.capabilities = capabilitiesOf(definition);
    this.serverInfo = { name: definition.name, version: definition.version };
    this.#gatehouse = gatehouse;
    this.#forwarder = forwarder;
    this.#handlers = new Map<string, Handler>([
      ["tools/call", guarded],
      ["prompts/get", guarded],
      ["resources/read", guarded],
      ["resources/list", (call) => resourceList.answer(call)],
      ["completion/complete", (call) => complete(call, gatehouse, forwarder)],
      ...pinnedLists(gatehouse),
    ]);
  }

  handlerFor(method: string): Handler | undefined {
    return this.#handlers.get(method);
  }

  /** Decides a subscription as a read of its URI, and then passes it on. */
  watch(call: Call, uri: unknown, watcher: Watcher): Promise<Unwatch | Failed | Question | Refusal> {
    const params = { uri };
    const read = { ...call, method: "resources/read", recordAs: call.method, params, exactParams: params };
    return this.#gatehouse.checkpoint.decide(read, (errand) => {
      const onUpdate = async (update: Members): Promise<void> => {
        const mayReadPart = (): Promise<boolean> =>
          mayRead(call.identity, errand.upstream, update.uri, this.#gatehouse).catch(() => false);
        if (update.uri === uri || (await mayReadPart())) watcher.onUpdate(update);
      };
      return this.#forwarder.connectWatch(errand, call, { onUpdate, onLost: watcher.onLost });
    });
  }
}
