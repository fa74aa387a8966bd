"""`flamed serve` on a free port of loopback, and a client for it."""

import http.client
import json
import socket
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from harness.paths import FLAMED
from harness.processes import PATIENCE, Process, Word
from harness.stacks import Stacks


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()


class Server(Process):
    """Returns once it is listening. With --token-file, the caller sets `token`."""

    def __init__(self, *options: Word, **more: Any):
        super().__init__(FLAMED, "serve", "--listen", "127.0.0.1:0", *options, **more)
        found = self.wait_for_output(r"^(https?://(.+):(\d+)/)(?:#token=(\w+))?\n")
        self.link, self.url, self.host = found[0].strip(), found[1], found[2].strip("[]")
        self.port, self.token = int(found[3]), found[4] or ""

    def request(self, path: str, headers: dict[str, str], method: str = "GET") -> Reply:
        """With no header but these, and Host."""
        connection = http.client.HTTPConnection(self.host, self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path: str, status: int = 200, **parameters: Any) -> Reply:
        query = urlencode({k.replace("_", "-"): v for k, v in parameters.items()}, doseq=True)
        reply = self.request(f"{path}?{query}", {"Authorization": f"Bearer {self.token}"})
        assert reply.status == status, reply.body[:1000]
        return reply

    def json(self, path: str, **parameters: Any) -> Any:
        return json.loads(self.get(path, **parameters).body)

    def stacks(self, **parameters: Any) -> Stacks:
        return Stacks.parse(self.get("/profile", format="folded", **parameters).text)

    def metrics(self) -> dict[str, float]:
        lines = (line.rpartition(" ") for line in self.get("/metrics").text.splitlines())
        return {name: float(value) for name, _, value in lines if not name.startswith("#")}

    def send_only(self, text: str, source: str = "127.0.0.1") -> socket.socket:
        """Sends the text on a new connection, and leaves the reading to the caller."""
        client = socket.create_connection((self.host, self.port), PATIENCE, (source, 0))
        client.sendall(text.encode())
        return client

    def begin(self, path: str) -> socket.socket:
        headers = f"Host: localhost\r\nAuthorization: Bearer {self.token}\r\n"
        return self.send_only(f"GET {path} HTTP/1.1\r\n{headers}\r\n")
