"""A store on loopback that answers as a test tells it to, and `flamed push` aimed at it."""

import contextlib
import functools
import json
import socket
import ssl
import threading
import time
from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from harness.paths import FLAMED
from harness.processes import Process, Word
from harness.pushed import Pushed, read_pushed

# In place of a status: take the request, and then say nothing, or close the connection.
HANG, CUT = -1, -2

NO_PROXY = {"http_proxy": "", "https_proxy": "", "all_proxy": "", "no_proxy": ""}
NO_PROXY |= {name.upper(): "" for name in NO_PROXY}


@dataclass(frozen=True)
class Answer:
    status: int = 200
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Request:
    path: str
    headers: Message
    body: bytes
    answer: Answer
    at: float

    @functools.cached_property
    def profile(self) -> Pushed:
        return read_pushed(self.path, self.body)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: "Receiver"

    def do_POST(self) -> None:
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        if len(body) < size:
            return
        answer = self.server.take(self.path, self.headers, body)
        if answer.status == HANG:
            with contextlib.suppress(OSError):
                self.rfile.read(1)
        if answer.status in (HANG, CUT):
            self.close_connection = True
            return
        self.send_response(answer.status)
        for name, value in {"Content-Length": str(len(answer.body)), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)

    def log_message(self, *_: Any) -> None:
        pass


class Receiver(ThreadingHTTPServer):
    """Gives the answers in `script`, then `usual`. Until `open()` it refuses connections."""

    request_queue_size = 64

    def __init__(self, tls: ssl.SSLContext | None = None):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.tls = tls
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.script: deque[Answer | int] = deque()
        self.usual: Answer | int = 200
        self.requests: list[Request] = []
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self.serve_forever, args=[0.01])

    def open(self) -> "Receiver":
        self.server_activate()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.tls:
            connection = self.tls.wrap_socket(connection, server_side=True)
        return connection, address

    def take(self, path: str, headers: Message, body: bytes) -> Answer:
        with self._lock:
            chosen = self.script.popleft() if self.script else self.usual
            answer = Answer(chosen) if isinstance(chosen, int) else chosen
            self.requests.append(Request(path, headers, body, answer, time.monotonic()))
        return answer

    @property
    def accepted(self) -> list[Pushed]:
        return [request.profile for request in self.requests if request.answer == Answer()]

    @property
    def counts(self) -> Counter[str]:
        return sum((profile.stacks for profile in self.accepted), Counter())

    def totals(self) -> Counter[str]:
        """Samples by service."""
        found: Counter[str] = Counter()
        for profile in self.accepted:
            found[profile.service] += profile.stacks.total()
        return found


class Push:
    """One history and one destination, and so one cursor."""

    def __init__(self, protocol: str, url: str, directory: Path, *options: Word):
        self.command: list[Word] = [FLAMED, "push", f"--{protocol}", url, "--from", directory]
        self.command += options

    def start(self, *options: Word, **environment: Word) -> Process:
        return Process(*self.command, *options, env=NO_PROXY | environment)

    def once(self, *options: Word, status: int | None = 0) -> str:
        """Sends what is unsent, and returns the messages."""
        return self.start("--once", *options).finish(status).stderr

    def status(self) -> dict[str, Any]:
        """With the counters at the top level."""
        found = json.loads(self.start("--status", "--json").finish().stdout)
        return {**found, **found["counters"]}
