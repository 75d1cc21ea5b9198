// Parses a peer's message without holding up other callers.
import type { BufferQuota } from "../buffers.js";
import type { Eventually } from "../eventually.js";
import { inSlices, inTurn } from "../scheduler.js";
import { type JsonFault, type ParsedJson, parseMessage, parseStrictly, UPSTREAM_DEPTH } from "./parse.js";
import { JsonParser, type ParserOptions } from "./parser.js";
import { LARGE_BYTES, SMALL_BYTES } from "./size.js";
import { isObject, type Members } from "./types.js";

const SLICE_BYTES = 32 * 1024;

/** About what a parsed value takes in memory, which for `[[],[],…]` is twenty times its text. */
const VALUE_BYTES = 64;

/** What the gateway passes on without reading it. An answer with few values keeps its shape, and only its long text stays raw. */
const UPSTREAM: ParserOptions = {
  maxDepth: UPSTREAM_DEPTH,
  payloads: {
    result: { content: true, structuredContent: true, contents: true, messages: true, _meta: { "*": true } },
    params: { data: true },
  },
  maxPayloadValues: 2000,
};

/** The parser at its end, or where `mayGoOn` stopped it. */
export async function parseInSlices(
  bytes: Buffer,
  options: ParserOptions,
  caller: string,
  mayGoOn: (parser: JsonParser) => boolean = () => true,
): Promise<JsonParser> {
  const parser = new JsonParser(bytes, options);
  await inSlices(caller, () => parser.advance(SLICE_BYTES) || !mayGoOn(parser));
  return parser;
}

/** An upstream's message, or `undefined` if it is not a JSON object. It never rejects. */
export function readMessage(chunks: readonly Buffer[], caller: string): Eventually<Members | undefined> {
  const bytes = chunks.length === 1 ? (chunks[0] as Buffer) : Buffer.concat(chunks);
  if (bytes.length < SMALL_BYTES) return parseMessage(bytes.toString());
  if (bytes.length < LARGE_BYTES) return inTurn(caller, () => parseMessage(bytes.toString()));
  return parseInSlices(bytes, UPSTREAM, caller).then(({ value, fault }) =>
    !fault && isObject(value) ? value : undefined,
  );
}

/** A client's message in UTF-8. Large arguments are checked for being JSON, and stay raw until their tool is known to be granted. */
export function readRequest(
  bytes: Buffer,
  maxDepth: number,
  quota: BufferQuota,
): Eventually<ParsedJson | JsonFault | "no-room"> {
  if (bytes.length < SMALL_BYTES) return parseStrictly(bytes.toString(), maxDepth);
  if (bytes.length < LARGE_BYTES) return inTurn(quota.caller, () => parseStrictly(bytes.toString(), maxDepth));
  return readLargeRequest(bytes, maxDepth, quota);
}

async function readLargeRequest(
  bytes: Buffer,
  maxDepth: number,
  quota: BufferQuota,
): Promise<ParsedJson | JsonFault | "no-room"> {
  const options = { maxDepth, isStrict: true, payloads: { params: { arguments: true } } } as const;
  let hasRoom = true;
  const counting = (copies: number) => (parser: JsonParser) => {
    hasRoom = quota.resize(bytes.length + copies * parser.values * VALUE_BYTES);
    return hasRoom;
  };
  const exact = await parseInSlices(bytes, options, quota.caller, counting(1));
  const needsRounding = hasRoom && !exact.fault && exact.oddNumbers > 0;
  const rounded = needsRounding
    ? await parseInSlices(bytes, { ...options, rounds: true }, quota.caller, counting(2))
    : exact;
  return hasRoom ? (exact.fault ?? { value: rounded.value, exact: exact.value }) : "no-room";
}
