// An agent on an official TypeScript client: v1, or v2 in the legacy or the modern era.
// The rest of its arguments start the gateway.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [kind, command, ...args] = process.argv.slice(2);
const old = kind === "v1";
const options = { capabilities: { elicitation: { form: {} } } };
if (kind === "modern") options.versionNegotiation = { mode: { pin: "2026-07-28" } };
const client = new (old ? OldClient : Client)({ name: "agent", version: "1" }, options);
client.setRequestHandler(old ? ElicitRequestSchema : "elicitation/create", () => ({ action: "accept", content: { name: "Ada" } }));
await client.connect(new (old ? OldTransport : StdioClientTransport)({ command, args, env: process.env }));
if (!old) assert.equal(client.getNegotiatedProtocolVersion() === "2026-07-28", kind === "modern");

const call = (name, input, how) => client.callTool({ name: `mcp__${name}`, arguments: input }, ...(old ? [undefined, how] : [how]));
const says = (result, text) => assert.match(JSON.stringify(result), text);

// On a busy machine some servers join after the first listing.
const wanted = args.slice(args.indexOf("--server") + 1);
for (let tries = 0; ; tries++) {
  const { tools } = await client.listTools();
  const missing = wanted.filter((server) => !tools.some((tool) => tool.name.startsWith(`mcp__${server}__`)));
  if (missing.length === 0) break;
  assert.ok(tries < 100, `no tools of ${missing}`);
  await new Promise((wake) => setTimeout(wake, 200));
}

for (const server of ["everything", "everything-sse"]) {
  says(await call(`${server}__echo`, { message: "007" }), /Echo: 007/);
  says(await call(`${server}__get-tiny-image`, {}), /"type":"image"/);
  says(await call(`${server}__trigger-elicitation-request`, {}), /Ada/);
  says(await client.getPrompt({ name: `mcp__${server}__args-prompt`, arguments: { city: "Oslo" } }), /Oslo/);
  const ref = { type: "ref/prompt", name: `mcp__${server}__completable-prompt` };
  says(await client.complete({ ref, argument: { name: "department", value: "E" } }), /Engineering/);
  const link = (await call(`${server}__get-resource-links`, { count: 1 })).content.find((block) => block.type === "resource_link");
  assert.equal((await client.readResource({ uri: link.uri })).contents[0].uri, link.uri);
  let reports = 0;
  await call(`${server}__trigger-long-running-operation`, { duration: 0.3, steps: 3 }, { onprogress: () => reports++ });
  assert.ok(reports > 0, "no progress");
}
for (const server of ["modern", "modern-http"]) {
  const input = { region: " 世界 ", count: 3 };
  assert.deepEqual((await call(`${server}__locate`, input)).structuredContent, input);
}
for (const server of ["sdk-legacy", "sdk-modern"]) {
  says(await call(`${server}__test_input_required_result_elicitation`, {}), /Hello, Ada!/);
  says(await client.listPrompts(), new RegExp(`mcp__${server}__test_simple_prompt`));
  says(await client.listResources(), new RegExp(`maka-mcp://${server}/test://static-text`));
  says(await client.listResourceTemplates(), new RegExp(`maka-mcp://${server}/test://template/\\{id\\}`));
  says(await client.readResource({ uri: `maka-mcp://${server}/test://template/42/data` }), /42/);
}
await client.close();
