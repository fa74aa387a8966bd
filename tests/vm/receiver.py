"""Runs in a guest: takes any POST on port 4040, and notes its Authorization header in a file."""

from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        Path("/tmp/authorization").write_text(self.headers["Authorization"])
        self.send_response(200)
        self.end_headers()


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", 4040), Handler).serve_forever()
