// A server on the TypeScript SDK that refuses the legacy era. It speaks stdio,
// or Streamable HTTP when given the argument "http".
import http from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";

function create() {
  const server = new McpServer({ name: "modern-only", version: "1.0.0" });
  server.registerTool(
    "locate",
    {
      inputSchema: z.object({ region: z.string().meta({ "x-mcp-header": "Region" }), count: z.number().int() }),
      outputSchema: z.object({ region: z.string(), count: z.number() }),
    },
    (args) => ({ content: [{ type: "text", text: JSON.stringify(args) }], structuredContent: args }),
  );
  return server;
}

if (process.argv[2] === "http") {
  const handler = createMcpHandler(create, { legacy: "reject" });
  http
    .createServer(async (req, res) => {
      const body = req.method === "POST" ? Readable.toWeb(req) : undefined;
      const answer = await handler.fetch(new Request(`http://127.0.0.1${req.url}`, { method: req.method, headers: req.headers, body, duplex: "half" }));
      res.writeHead(answer.status, Object.fromEntries(answer.headers));
      await pipeline(answer.body ?? [], res).catch(() => res.destroy());
    })
    .listen();
} else {
  serveStdio(create, { legacy: "reject" });
}
