// Talks to a server with the official SDK's client. Each line of input is a call, and gets a line of output.
// Arguments: the folder with node_modules, and the server's command.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [folder, command, ...args] = process.argv.slice(2);
const require = createRequire(`${folder}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const client = new Client({ name: "tests", version: "1" });
client.onerror = (error) => console.log(JSON.stringify({ error: error.message }));
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
console.log("ready");

for await (const line of createInterface(process.stdin)) {
  const { name, timeout, ...given } = JSON.parse(line);
  const answer = name ? client.callTool({ name, arguments: given }, undefined, { timeout }) : client.listTools();
  console.log(JSON.stringify(await answer.catch((error) => ({ error: error.message }))));
}
await client.close();
