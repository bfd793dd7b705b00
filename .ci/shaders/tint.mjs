// node tint.mjs FILE.wgsl...
// Compiles each file with Tint, the compiler of Dawn and Chrome. Exits with 1 if it rejects one.
import { readFile } from "node:fs/promises";
import { create } from "webgpu";

// Exported so that it outlives the device. The null backend needs no driver.
export const dawn = create(["backend=null"]);
const adapter = await dawn.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: ["subgroups"] });

async function errorsOf(source) {
  // naga lacks the directive that Tint asks for.
  const directive = /\bsubgroup(_|[A-Z])/.test(source) ? "enable subgroups;" : "";
  device.pushErrorScope("validation");
  const module = device.createShaderModule({ code: directive + source });
  const { messages } = await module.getCompilationInfo();
  const failure = await device.popErrorScope();
  return failure && messages.map((each) => `line ${each.lineNum}: ${each.message}`).join("\n");
}

const paths = process.argv.slice(2);
let accepted = 0;
for (const path of paths) {
  const source = await readFile(path, "utf8");
  const errors = await errorsOf(source);
  if (errors === null) accepted += 1;
  else console.log(`${path} ${source.split("\n", 1)}\n${errors}`);
}
console.log(`Tint accepts ${accepted} of ${paths.length}`);
process.exit(accepted > 0 && accepted === paths.length ? 0 : 1);
