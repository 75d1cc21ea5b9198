import type { Headers } from "../channel/channel.js";
import { ownMember } from "../json/types.js";
import { entryName, listEntries, TOOL_LIST } from "../pagination.js";
import { schemaDigest } from "../schema/digest.js";
import type { Connection } from "./connection.js";

const FRESH_MS = 5 * 60_000;

/** The digest of each tool's input schema. A name that is listed twice with two schemas has none that could match. */
async function listSchemas(connection: Connection, headers: Headers): Promise<Map<string, string>> {
  const digests = new Map<string, string>();
  for await (const tool of listEntries((params) => connection.ask("tools/list", params, headers), TOOL_LIST)) {
    const name = entryName(tool, TOOL_LIST);
    if (name === undefined) continue;
    const digest = schemaDigest(ownMember(tool, "inputSchema"));
    digests.set(name, (digests.get(name) ?? digest) === digest ? digest : "ambiguous");
  }
  return digests;
}

/** What an upstream lists now, to compare with the lock. An old view is renewed by the next call that needs it. */
export class LiveSchemas {
  #digests = new Map<string, string>();
  #freshUntil = 0;
  #changes = 0;
  #listing: Promise<void> | undefined;

  get isFresh(): boolean {
    return Date.now() < this.#freshUntil;
  }

  digestOf(tool: string): string | undefined {
    return this.#digests.get(tool);
  }

  invalidate(): void {
    this.#freshUntil = 0;
    this.#changes++;
  }

  refresh(connection: Connection, headers: Headers): Promise<void> {
    this.#listing ??= this.#list(connection, headers).finally(() => {
      this.#listing = undefined;
    });
    return this.#listing;
  }

  /** A list that changes while it is read is read once more. After that it serves the waiting calls, and no later one. */
  async #list(connection: Connection, headers: Headers): Promise<void> {
    for (let attempt = 0; attempt < 2 && !this.isFresh; attempt++) {
      const changes = this.#changes;
      this.#digests = await listSchemas(connection, headers);
      if (changes === this.#changes) this.#freshUntil = Date.now() + FRESH_MS;
    }
  }
}
