"""A loopback proxy in front of moto's S3 server, which can fail, speak TLS and insist on a region."""

import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class S3Proxy(ThreadingHTTPServer):
    """`fault` takes a request, and gives None, a status, "cut", "lose the answer" or "half the body"."""

    daemon_threads = True

    def __init__(self, upstream, tls=None, region=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.upstream, self.region = urlsplit(upstream).netloc, region
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.requests, self.fault = [], lambda request: None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def fail_next(self, *faults):
        left = list(faults)
        self.fault = lambda request: left.pop(0) if left else None

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        if (region := self.server.region) and f"/{region}/s3/" not in self.headers["Authorization"]:
            return self.answer(301, [("x-amz-bucket-region", region), ("Content-Length", "0")], b"")
        if isinstance(fault := self.server.fault(self), int):
            return self.answer(fault, [("Content-Length", "0")], b"")
        if fault == "cut":
            return None
        connection = http.client.HTTPConnection(self.server.upstream)
        connection.request(self.command, self.path, body, {k: v for k, v in self.headers.items() if k != "Expect"})
        reply = connection.getresponse()
        content = reply.read()
        connection.close()
        if fault == "lose the answer":
            return None
        return self.answer(reply.status, reply.getheaders(), content[: len(content) // 2] if fault else content)

    def answer(self, status, headers, content):
        self.send_response_only(status)
        for name, value in {**dict(headers), "Connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    protocol_version = "HTTP/1.1"

    def handle(self):
        self.handle_one_request()

    do_GET = do_PUT = do_POST = do_HEAD = relay
