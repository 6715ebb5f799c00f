"""Loopback servers that take messages: a webhook, which also stands in for chat services, and a mail server."""

import email
import email.policy
import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "s3cr3t-t0ken"


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.arrived.set()
        self.server.is_answering.wait()
        if (status := self.server.status) == 200:
            self.server.payloads.append(payload)
        self.send_response(status)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


class _Running:
    daemon_threads = True

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class Inbox(_Running, ThreadingHTTPServer):
    """It hangs while `is_answering` is cleared, and keeps a message only if its `status` is 200."""

    def __init__(self):
        self.payloads, self.status = [], 200
        self.arrived, self.is_answering = threading.Event(), threading.Event()
        self.is_answering.set()
        super().__init__(_Hook)
        self.channel = f"json://{self.address}/{TOKEN}"

    def texts(self):
        return [payload["message"] for payload in self.payloads]

    def handle_error(self, *_):
        """A sender that has given up is no fault."""


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                content = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mails.append(email.message_from_bytes(content, policy=email.policy.default))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


class MailServer(_Running, socketserver.ThreadingTCPServer):
    def __init__(self):
        self.mails = []
        super().__init__(_Smtp)
