"""Real servers on loopback for alerts to arrive at."""

import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.support.processes import free_port


class Webhook(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"json://127.0.0.1:{self.server_port}/hook"
        self.http_url = self.url.replace("json", "http")
        self.status = 200
        self.received = []
        self.pings = 0
        self.open = threading.Event()  # cleared, it stalls
        self.open.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.open.set()
        self.shutdown()
        self.server_close()

    @property
    def titles(self):
        return [message["title"] for message in self.received]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.open.wait()
        if self.server.status == 200:
            self.server.received.append(body)
        self._answer()

    def do_GET(self):
        self.server.pings += 1
        self._answer()

    def _answer(self):
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *args):
        pass


class Mailbox:
    def __init__(self):
        port = free_port()
        self.url = f"mailto://127.0.0.1:{port}?from=monitor@example.org&to=me@example.org"
        self.received = []
        self._server = Controller(
            self, hostname="127.0.0.1", port=port, server_hostname="localhost"
        )

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *exception):
        self._server.stop()

    async def handle_DATA(self, server, session, envelope):
        self.received.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return "250 OK"

    @property
    def titles(self):
        return [message["Subject"] for message in self.received]
