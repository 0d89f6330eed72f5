// Loaded before a Node server, so that it listens on a free loopback port
// instead of on every interface. The port is written to $PORT_FILE.
import fs from "node:fs";
import net from "node:net";

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (...args) {
  this.once("listening", () => fs.writeFileSync(process.env.PORT_FILE, String(this.address().port)));
  return listen.call(this, 0, "127.0.0.1", args.find((arg) => typeof arg === "function"));
};
