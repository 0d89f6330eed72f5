// Loaded before a Node server, so that it listens on a free loopback port
// instead of on every interface. The port is written to $PORT_FILE, if set.
import fs from "node:fs";
import net from "node:net";

net.Server.prototype.listen = function (...args) {
  for (const callback of args.filter((arg) => typeof arg === "function")) this.once("listening", callback);
  // Given a host, the public method binds a tick later, and some callers ask for the port at once.
  this._listen2("127.0.0.1", 0, 4);
  if (process.env.PORT_FILE) fs.writeFileSync(process.env.PORT_FILE, String(this.address().port));
  return this;
};
