import signal
import socket

import uvicorn
from starlette.types import ASGIApp

from redraft.core.errors import os_errors
from redraft.core.threads import wait_for


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """The socket, and its URL."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with os_errors(f"Cannot listen on {host}:{port}", "Try another --port."):
        opened = socket.create_server((host, port), family=family, backlog=2048)
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return opened, f"http://{f'[{host}]' if ':' in host else host}:{opened.getsockname()[1]}"


def serve_until_stopped(app: ASGIApp, opened: socket.socket) -> None:
    """On SIGTERM or Ctrl-C it takes no new request, and returns once those under way are done."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, server.handle_exit)
    wait_for(server.serve(sockets=[opened]))  # on the loop that has the models' connections
