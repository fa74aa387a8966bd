// node render.js SECONDS: serves and requests pages on loopback, for that much CPU time.
const http = require("http");
const crypto = require("crypto");

function sign(text) {
  return crypto.pbkdf2Sync(text, "salt", 2000, 16, "sha256").toString("hex");
}

function render(rows) {
  let sum = 0;
  for (let i = 0; i < rows; i++) sum += Math.sqrt(i);
  return `${sum} ${sign("page")}`;
}

const server = http.createServer((request, response) => response.end(render(1000000)));
const start = process.cpuUsage();

function fetchPage() {
  if (process.cpuUsage(start).user > process.argv[2] * 1e6) process.exit(0);
  const address = { host: "127.0.0.1", port: server.address().port };
  http.get(address, (response) => response.resume().on("end", fetchPage));
}
server.listen(0, "127.0.0.1", fetchPage);
