import { isAbsolute, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { manifest } from "../package-root.js";
import { CODES } from "./codes.js";
import { type Diagnostic, isError } from "./diagnostic.js";
import { printable, series } from "./wording.js";

export function formatJson(diagnostics: readonly Diagnostic[]): string {
  const entries = diagnostics.map(({ at, ...rest }) => ({ ...rest, ...at }));
  return `${JSON.stringify({ ok: !diagnostics.some(isError), diagnostics: entries }, null, 2)}\n`;
}

/** Workflow commands, which GitHub Actions shows beside the lines of a pull request. */
export function formatGithub(diagnostics: readonly Diagnostic[]): string {
  const data = (text: string): string => text.replace(/[%\r\n]/g, encodeURIComponent);
  const property = (text: string): string => data(text).replace(/[:,]/g, encodeURIComponent);
  const commands = diagnostics.map((diagnostic) => {
    const { file, line, column, length = 1 } = diagnostic.at;
    const place = `file=${property(file)},line=${line},col=${column},endColumn=${column + length - 1}`;
    return `::${diagnostic.severity} ${place},title=${diagnostic.code}::${data(fullMessage(diagnostic))}\n`;
  });
  return commands.join("");
}

export function formatSarif(diagnostics: readonly Diagnostic[]): string {
  const rules = Object.entries(CODES).map(([id, { severity, summary }]) => ({
    id,
    shortDescription: sarifMessage(summary),
    defaultConfiguration: { level: severity },
  }));
  const results = diagnostics.map((diagnostic) => {
    const { file, line, column, length = 1 } = diagnostic.at;
    const region = { startLine: line, startColumn: column, endColumn: column + length };
    return {
      ruleId: diagnostic.code,
      level: diagnostic.severity,
      message: sarifMessage(fullMessage(diagnostic)),
      locations: [{ physicalLocation: { artifactLocation: { uri: uriOf(file) }, region } }],
    };
  });
  const driver = { name: "gatewright", version: manifest.version, rules };
  const log = {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [{ tool: { driver }, columnKind: "utf16CodeUnits", results }],
  };
  return `${JSON.stringify(log, null, 2)}\n`;
}

/** SARIF reads `{0}` as a placeholder, and a doubled brace as the brace itself (2.1.0, section 3.11.5). */
function sarifMessage(text: string): { text: string } {
  return { text: text.replace(/[{}]/g, "$&$&") };
}

function uriOf(file: string): string {
  return isAbsolute(file) ? pathToFileURL(file).href : file.split(sep).map(encodeURIComponent).join("/");
}

function fullMessage({ message, items, fix }: Diagnostic): string {
  const lines = [...message.split("\n"), items && `For ${series(items, "and", 3)}.`, fix];
  return lines.flatMap((line) => (line ? [printable(line)] : [])).join("\n");
}
