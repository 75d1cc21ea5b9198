// An official server whose behaviour is a script, written once for both eras.
//
// A script is a module that exports `tools`, `prompts` and `resources`: by name or URI, a definition with
// `run(args, peer)`. `peer` hides what the eras do differently. It may also export `complete(params)`.
// `peer.request` asks the client the older way alone, and fails in a modern call.
import * as modern from "@modelcontextprotocol/server";

const CAPABILITIES = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
  logging: {},
};

const states = modern.createRequestStateCodec({ key: "a key that only these tests use, 0123456789" });

export const text = (value) => ({ type: "text", text: typeof value === "string" ? value : JSON.stringify(value) });

/** A script's tool. What `run` gives is the result if it has a list as `content`, and else the result's text. */
export function scriptedTool(run, properties = {}, definition = {}) {
  const answer = async (args, peer) => {
    const value = await run(args, peer);
    return Array.isArray(value?.content) ? value : { content: [text(value ?? "done")] };
  };
  return { description: "A tool.", inputSchema: { type: "object", properties }, ...definition, run: answer };
}

export const elicitation = (message, properties = { name: { type: "string" } }) => ({
  method: "elicitation/create",
  params: { message, requestedSchema: { type: "object", properties } },
});

export const sampling = (prompt) => ({
  method: "sampling/createMessage",
  params: { messages: [{ role: "user", content: text(prompt) }], maxTokens: 100 },
});

export const ROOTS = { method: "roots/list", params: {} };

/** Ends a modern call's round with a question. The script runs again from its start when the answers come. */
class Unanswered {
  constructor(inputRequests, answers) {
    Object.assign(this, { inputRequests, answers });
  }
}

function modernPeer({ mcpReq }) {
  const answers = { ...mcpReq.inputResponses, ...mcpReq.requestState() };
  return {
    signal: mcpReq.signal,
    capabilities: mcpReq.envelope?.[modern.CLIENT_CAPABILITIES_META_KEY],
    notify: mcpReq.notify,
    log: (level, data) => mcpReq.log(level, data),
    request: (request) => mcpReq.send(request),
    async ask(requests) {
      if (Object.keys(requests).every((key) => answers[key])) return answers;
      throw new Unanswered(requests, answers);
    },
  };
}

function legacyPeer({ signal, sendNotification, sendRequest }, server, { ResultSchema }) {
  const answer = async ([key, request], options) => [key, await sendRequest(request, ResultSchema, options)];
  return {
    signal,
    capabilities: server.getClientCapabilities(),
    notify: sendNotification,
    log: (level, data) => sendNotification({ method: "notifications/message", params: { level, data } }),
    request: (request) => sendRequest(request, ResultSchema),
    ask: async (requests, options) =>
      Object.fromEntries(await Promise.all(Object.entries(requests).map((entry) => answer(entry, options)))),
  };
}

const listed = (items, key) => Object.entries(items).map(([name, { run: _, ...rest }]) => ({ [key]: name, ...rest }));
const isTemplate = (uri) => uri.includes("{");

/** A script's lists, as its server gives them. */
export const definitionsOf = ({ tools, prompts, resources }) => ({
  tools: listed(tools, "name"),
  prompts: listed(prompts, "name"),
  resources: listed(resources, "uri").filter(({ uri }) => !isTemplate(uri)),
  resourceTemplates: listed(resources, "uriTemplate").filter(({ uriTemplate }) => isTemplate(uriTemplate)),
});

function resourceAt(resources, uri) {
  const fits = (each) => each === uri || (isTemplate(each) && new modern.UriTemplate(each).match(uri));
  const found = Object.keys(resources).find(fits);
  if (!found) throw new modern.ResourceNotFoundError(uri);
  return resources[found];
}

/** `notifier` is how a modern HTTP server, which lives for one request, reaches the streams that others opened. */
export async function buildScripted(era, { tools = {}, prompts = {}, resources = {}, complete }, notifier) {
  const types = era === "legacy" && (await import("@modelcontextprotocol/sdk/types.js"));
  const { Server } = types ? await import("@modelcontextprotocol/sdk/server/index.js") : modern;
  const options = { capabilities: CAPABILITIES, requestState: { verify: states.verify } };
  const server = new Server({ name: "scripted", version: "1.0.0" }, options);
  const followed = new Set();
  const announce = (method, params) => server.notification({ method: `notifications/${method}`, params });

  const perform = async ({ run }, args, { _meta }, context) => {
    const peer = types ? legacyPeer(context, server, types) : modernPeer(context);
    const progressToken = (_meta ?? context.mcpReq?._meta)?.progressToken;
    try {
      return await run(args ?? {}, {
        ...peer,
        followed,
        headers: context.http?.req ? Object.fromEntries(context.http.req.headers) : context.requestInfo?.headers,
        progress: async (params) =>
          progressToken !== undefined &&
          peer.notify({ method: "notifications/progress", params: { progressToken, ...params } }),
        changed: (list) => (notifier ? notifier[`${list}Changed`]() : announce(`${list}/list_changed`)),
        updated: (uri) => (notifier ? notifier.resourceUpdated(uri) : announce("resources/updated", { uri })),
      });
    } catch (thrown) {
      if (!(thrown instanceof Unanswered)) throw thrown;
      const { inputRequests, answers } = thrown;
      return modern.inputRequired({ inputRequests, requestState: await states.mint(answers) });
    }
  };

  const list = (member) => () => ({ [member]: definitionsOf({ tools, prompts, resources })[member] });
  const handlers = {
    "tools/list": list("tools"),
    "prompts/list": list("prompts"),
    "resources/list": list("resources"),
    "resources/templates/list": list("resourceTemplates"),
    "tools/call": (params, context) => perform(tools[params.name], params.arguments, params, context),
    "prompts/get": (params, context) => perform(prompts[params.name], params.arguments, params, context),
    "resources/read": (params, context) => perform(resourceAt(resources, params.uri), params, params, context),
    ...(complete && { "completion/complete": (params) => ({ completion: { values: complete(params) } }) }),
    ...(types && {
      "resources/subscribe": ({ uri }) => followed.add(uri) && {},
      "resources/unsubscribe": ({ uri }) => {
        followed.delete(uri);
        return {};
      },
    }),
  };
  for (const [method, handle] of Object.entries(handlers)) {
    const key = types ? types.ClientRequestSchema.options.find(({ shape }) => shape.method.value === method) : method;
    server.setRequestHandler(key, ({ params = {} }, context) => handle(params, context));
  }
  return server;
}
