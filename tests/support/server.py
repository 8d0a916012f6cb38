"""A model server on loopback, for the real SDKs to talk to."""

import contextlib
import json
import socket
import struct
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.dialects import dialect_for


@dataclass
class Say:
    text: str
    cut_off: bool = False
    usage: tuple | None = (10, 5)
    refused: bool = False
    thought: str | None = None
    tool: tuple | None = None
    pause: tuple | None = None
    """A word, and an event. A stream waits for the event once it has sent the word."""
    breaks_off: bool = False
    """Whether the stream ends where it would go on after its pause."""


@dataclass
class Raw:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


RESET = object()
STALL = object()
DRIP = object()


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return dialect_for(self.path).prompt(self.body)


class ModelServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        self.requests = []
        self.respond = lambda seen: "ok"
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *replies):
        waiting = list(replies)
        self.respond = lambda seen: waiting.pop(0) if len(waiting) > 1 else waiting[0]

    @property
    def options(self):
        return {"model": "openai:test", "base_url": self.url}

    def options_for(self, provider):
        return {
            "model": f"{provider}:test",
            "base_url": self.url if provider.startswith("openai") else self.root,
        }

    @property
    def flags(self):
        return ["--model", "openai:test", "--base-url", self.url]

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        with contextlib.suppress(ConnectionError):  # clients hang up on purpose
            raise


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        data = self.rfile.read(length := int(self.headers["content-length"]))
        if len(data) < length:
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = Seen(self.path, headers, json.loads(data))
        self.server.requests.append(seen)
        reply = self.server.respond(seen)
        if reply in (RESET, STALL, DRIP):
            self._misbehave(reply)
        elif isinstance(reply, Raw):
            is_text = isinstance(reply.body, str)
            body = reply.body if is_text else json.dumps(reply.body)
            kind = "text/html" if is_text else "application/json"
            self._send(reply.status, body, {"content-type": kind, **reply.headers})
        else:
            say = Say(reply) if isinstance(reply, str) else reply
            kind, body = dialect_for(self.path).answer(seen, say)
            if say.pause and seen.body.get("stream"):
                self._send_in_two(body, say)
            else:
                self._send(200, body, {"content-type": kind})

    def _send_in_two(self, body, say):
        word, event = say.pause
        at = body.index("\n\n", body.index(word)) + 2
        size = str(len(body.encode()))
        self._send(200, body[:at], {"content-type": "text/event-stream", "content-length": size})
        self.close_connection = not event.wait(30) or say.breaks_off
        if not self.close_connection:
            self.wfile.write(body[at:].encode())

    def _misbehave(self, how):
        self.close_connection = True
        if how is RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif how is STALL:
            self.server.closing.wait(60)
        else:
            self._send(200, "", {"content-type": "application/json", "content-length": "9999"})
            while not self.server.closing.wait(0.1):
                self.wfile.write(b" ")

    def _send(self, status, body, headers):
        self.send_response(status)
        for name, value in {"content-length": str(len(body.encode())), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())
