import type { IncomingHttpHeaders } from "node:http";
import type { SdkServer } from "../embed/types.js";
import type { Members } from "../json/types.js";
import { ERROR, LATEST_LEGACY, MODERN } from "../protocol/revisions.js";
import type { UpstreamSettings } from "../settings.js";
import { type Loopback, serveJson } from "./loopback.js";

export interface ReceivedCall {
  readonly to: string;
  readonly method: string;
  readonly as: string;
  readonly args: Members;
  /** Stand-ins ask for no credential, so any that arrives is the client's. */
  readonly hasCredential: boolean;
}

const RESULTS: ReadonlyMap<string, object> = new Map([
  ["tools/call", { content: [] }],
  ["prompts/get", { messages: [] }],
  ["resources/read", { contents: [], ttlMs: 0, cacheScope: "private" }],
]);

const capabilities = { tools: {}, prompts: {}, resources: {} };

interface Message {
  readonly id?: unknown;
  readonly method: string;
  readonly params?: { readonly name?: string; readonly uri?: string; readonly arguments?: Members };
}

/** The SDK's `Transport`, as far as a server uses it. */
interface Transport {
  send(message: object): Promise<void>;
  onmessage?: (message: Message) => void;
}

/** The same upstream, served at `base`, with no process to start and no credential to read. */
export function servedAt(base: string, upstream: UpstreamSettings): UpstreamSettings {
  const url = `${base}/${encodeURIComponent(upstream.name)}`;
  return { ...upstream, transport: { kind: "http", url }, protocol: MODERN, isolation: "shared", timeoutMs: 60_000 };
}

function response({ id }: Message, result: object | undefined): object | undefined {
  const error = { code: ERROR.methodNotFound, message: "Method not found" };
  return id === undefined ? undefined : { jsonrpc: "2.0", id, ...(result ? { result } : { error }) };
}

/** Stands in for every upstream of a catalog. It agrees to every call, and notes it. */
export class RecordingUpstream {
  readonly calls: ReceivedCall[] = [];
  /** The structured content of its next answers. */
  returns: Members | undefined;
  #server: Loopback | undefined;

  /** Gives its URL. */
  async start(): Promise<string> {
    this.#server = await serveJson(({ url = "", headers }, body) => {
      const message: Message = JSON.parse(body);
      const result =
        message.method === "server/discover"
          ? { supportedVersions: [MODERN], capabilities }
          : this.#take(decodeURIComponent(url.slice(1)), message, headers);
      return response(message, result && { resultType: "complete", ...result });
    });
    return this.#server.url;
  }

  /** One upstream with these tools, in the shape of the SDK's servers. */
  asServer(name: string, tools: readonly string[]): SdkServer {
    const fixed: ReadonlyMap<string, object> = new Map([
      ["initialize", { protocolVersion: LATEST_LEGACY, capabilities, serverInfo: { name, version: "1" } }],
      ["tools/list", { tools: tools.map((tool) => ({ name: tool, inputSchema: { type: "object" } })) }],
    ]);
    const connect = async (transport: Transport): Promise<void> => {
      transport.onmessage = (message) => {
        const answer = response(message, fixed.get(message.method) ?? this.#take(name, message, {}));
        if (answer) transport.send(answer);
      };
    };
    return { connect };
  }

  close(): void {
    this.#server?.close();
  }

  /** Notes a call and gives its result. Any other message has none. */
  #take(to: string, { method, params = {} }: Message, headers: IncomingHttpHeaders): object | undefined {
    const result = RESULTS.get(method);
    if (!result) return undefined;
    const { name, uri = "", arguments: args = {} } = params;
    this.calls.push({ to, method, as: name ?? uri, args, hasCredential: headers.authorization !== undefined });
    return { ...result, structuredContent: this.returns };
  }
}
