// The process behind `scriptedUpstream({ transport: "stdio" })`.
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { buildScripted } from "./scripted-server.js";

const [era, script] = process.argv.slice(2);
const build = async () => buildScripted(era, await import(script));

if (era === "modern") serveStdio(build, { legacy: "reject" });
else if (era === "both") serveStdio(build);
else await (await build()).connect(new StdioServerTransport());
