// Runs queries on a trace in Perfetto's trace processor, and prints the text that each gives.
// Arguments: the folder of Perfetto's page, the trace, and the queries.
import { readFileSync } from "node:fs";
import { runInThisContext } from "node:vm";

const [folder, trace, ...queries] = process.argv.slice(2);
const [APPEND, FINALIZE, QUERY] = [1, 2, 3];

const varint = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)]);
const field = (number, bytes) =>
  Buffer.concat([Buffer.from([...varint(number * 8 + 2), ...varint(bytes.length)]), bytes]);

// It is built to be a web worker.
Object.assign(globalThis, { self: globalThis, location: { href: "" }, importScripts() {} });
globalThis.binary = readFileSync(`${folder}/trace_processor.wasm`);
runInThisContext(
  readFileSync(`${folder}/engine_bundle.js`, "utf8")
    .replace("var wasmBinary;", "var wasmBinary = self.binary;")
    .replace("const wasmBridge =", "const wasmBridge = self.bridge ="),
);
await globalThis.bridge.whenInitialized;

let answer = "";
let sequence = 0;
const port = { postMessage: (bytes) => (answer += Buffer.from(bytes).toString()) };
globalThis.bridge.initialize(port);

function ask(method, ...fields) {
  answer = "";
  port.onmessage({ data: field(1, Buffer.concat([Buffer.from([8, ++sequence, 16, method]), ...fields])) });
  return answer;
}

ask(APPEND, field(101, readFileSync(trace)));
ask(FINALIZE);
const results = queries.map((query) => {
  const text = ask(QUERY, field(103, field(1, Buffer.from(`SELECT char(2, 2) || (${query}) || char(3, 3) AS a`))));
  const start = text.indexOf("\x02\x02");
  const end = text.indexOf("\x03\x03");
  return end > start ? text.slice(start, end).replace(/^\p{Cc}+/u, "") : text;
});
console.log(JSON.stringify(results));
