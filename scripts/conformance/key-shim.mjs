// Passes each request to the daemon at TARGET as it is, but for adding MCP_KEY, which the suite cannot send.
import http from "node:http";

const { TARGET, MCP_KEY } = process.env;
http.createServer((request, response) => {
  const onward = http.request(TARGET, { method: request.method, headers: [...request.rawHeaders, "x-api-key", MCP_KEY] }, (answer) => {
    response.writeHead(answer.statusCode, answer.rawHeaders).flushHeaders();
    answer.pipe(response);
  });
  onward.on("error", () => response.destroy());
  response.on("close", () => onward.destroy());
  request.pipe(onward);
}).listen(0, "127.0.0.1");
