// Transpiles the same sources of rxjs again and again: a steady workload. Arguments: node_modules, and the rounds.
const fs = require("fs");
const path = require("path");

const [modules, rounds] = process.argv.slice(2);
const ts = require(path.join(modules, "typescript"));
const folder = path.join(modules, "rxjs/src/internal");
const names = fs.readdirSync(folder).filter((name) => name.endsWith(".ts"));
const sources = names.map((name) => fs.readFileSync(path.join(folder, name), "utf8"));

let length = 0;
for (let round = 0; round < Number(rounds); round++) {
  for (const source of sources) length += ts.transpileModule(source, {}).outputText.length;
}
console.log(length);
