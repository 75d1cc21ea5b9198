import type { Model } from "../model/model.js";
import { stringLiteral } from "./code/escape.js";
import { GENERATED_NOTICE } from "./code/source-file.js";
import { compilePackage } from "./compile.js";
import { emitDefinition } from "./definition.js";
import { emitDeniedTools } from "./denied-tools.js";
import type { Files } from "./files.js";
import { emitManifest, programName } from "./package-manifest.js";
import { emitReadme, programsOf } from "./package-readme.js";
import { emitRoutes } from "./routes/index.js";
import { copyRuntime, usesRegex } from "./runtime-copy.js";
import { emitSuites } from "./suites/index.js";
import { fillTemplate } from "./template.js";

/** The whole package. The same model always gives the same files. */
export async function emitPackage(model: Model): Promise<Files> {
  const slots = { notice: GENERATED_NOTICE, program: stringLiteral(programName(model)), programs: programsOf(model) };
  const definition = emitDefinition(model);
  const generated = new Map([
    ...definition,
    ...emitRoutes(model),
    ["src/denied-tools.ts", emitDeniedTools(model)],
    ...emitSuites(model, usesRegex(definition)),
    ["src/index.ts", fillTemplate("package/index.ts", slots)],
    ["src/main.ts", fillTemplate("package/main.ts", slots)],
  ]);
  const sources = new Map([...generated, ...copyRuntime(generated)]);
  return new Map([
    ["package.json", emitManifest(model, generated)],
    ["README.md", emitReadme(model)],
    ["Dockerfile", fillTemplate("package/Dockerfile", slots)],
    ["tsconfig.json", fillTemplate("package/tsconfig.json", slots)],
    [".gitignore", fillTemplate("package/gitignore", slots)],
    ...sources,
    ...(await compilePackage(sources)),
  ]);
}
