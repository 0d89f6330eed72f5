// Serves one page, which is different each time that it is loaded.
import http from "node:http";

let loads = 0;
http.createServer((request, response) => {
  if (request.url === "/") loads++;
  response.writeHead(200, { "content-type": "text/html" }).end(`<title>load ${loads}</title>`);
}).listen(0, "127.0.0.1");
