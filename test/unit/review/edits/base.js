import { sampleCatalog } from "../../../support/review.js";

const text = { type: "string" };
const texts = { type: "array", items: text };
const open = { effect: "read", scopes: [] };

/** The sample with a use of every operator, and with tools whose checks a row can replace. */
export const BASE = sampleCatalog({
  "clients.bot.tools": ["files__*", "files__write", "files__mail", "files__fetch", "files__query"],
  "redactions.secrets": { matches: "sk-[a-z0-9]{8}" },
  "read.redact": ["keys", "secrets"],
  "write.input.properties.text": text,
  "upstreams.files.tools.fetch": {
    ...open,
    description: "Fetch a page.",
    input: { type: "object", properties: { url: text }, required: ["url"] },
    checks: [{ arg: "url", hosts: ["example.com", "*.docs.example.com"] }],
  },
  "upstreams.files.tools.mail": {
    description: "Send mail.",
    input: { type: "object", properties: { to: texts, subject: text, body: text }, required: ["to", "subject"] },
    effect: "write",
    scopes: [],
    checks: [{ arg: "to[*]", domains: ["example.com", "*.example.org"] }],
    confirm: "Send ${args.subject} to ${args.to}?",
    audit: ["to", "subject"],
  },
  "upstreams.files.tools.query": {
    ...open,
    description: "Run a query.",
    input: {
      type: "object",
      properties: {
        name: text,
        path: text,
        note: text,
        tags: texts,
        rows: { type: "integer" },
        dry: { type: "boolean" },
        mode: { enum: ["fast", "full", "debug"] },
      },
      required: ["name", "mode"],
    },
    checks: [],
  },
  test_env: { DATA: "/data", PREFIX: "app", MOST: 50, BOT_KEY: "k".repeat(40), OTHER: "other" },
});

/** Edits from one list of checks on the tool `query` to another. */
export const checks = (old, now) => ({ from: { "query.checks": [old].flat() }, "query.checks": [now].flat() });

/** The same for one operator on the argument `name`. */
export const onName = (old, now) => checks({ arg: "name", ...old }, { arg: "name", ...now });

export const matching = (old, now) => onName({ matches: old }, { matches: now });

export const folders = ([within, ...except], [nowWithin, ...nowExcept]) =>
  checks(
    { arg: "path", within, ...(except.length > 0 && { except }) },
    { arg: "path", within: nowWithin, ...(nowExcept.length > 0 && { except: nowExcept }) },
  );

export const branches = (old, now) => ({ from: { "query.when": old }, "query.when": now });

/** Edits from one value of a key to another. */
export const between = (path, old, now, beside = {}) => ({ from: { ...beside, [path]: old }, [path]: now });

export const redacting = (old, now) => between("redactions.secrets.matches", old, now);

export const EXCHANGE = {
  "upstreams.ops.auth": {
    exchange: {
      token_url: "https://login.example.com/token",
      client_id: "gateway",
      client_secret_env: "EXCHANGE_SECRET",
      scopes: ["ops.read", "ops.write"],
    },
  },
};

export const ASSERTION = {
  "gateway.signing_key_file": "signing.pem",
  "upstreams.ops.auth": { assertion: { audience: "ops" } },
};

export const INTROSPECTION = {
  "issuers.corp.introspection": {
    url: "https://login.example.com/introspect",
    client_id: "gateway",
    client_secret_env: "INTROSPECTION_SECRET",
  },
};

const example = (query, expect) => ({ name: query, client: "bot", tool: "files__search", args: { query }, expect });

export const HOOKED = {
  hooks: "hooks.ts",
  "search.checks.1": { custom: "isShort" },
  examples: [example("abc", "allow"), example("abcdefg", "check_failed")],
};
