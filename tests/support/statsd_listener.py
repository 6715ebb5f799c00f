"""A StatsD server on loopback, which keeps every value that it is sent."""

import socketserver
import threading


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        for line in self.request[0].decode().splitlines():
            name, _, value = line.partition("|")[0].rpartition(":")
            self.server.received.append((name, float(value)))


class StatsdListener(socketserver.UDPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        host, port = self.server_address
        self.settings = {"STATSD_ON": "True", "STATSD_HOST": host, "STATSD_PORT": str(port)}
        self.received = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def under(self, prefix):
        """The values of each metric whose name has this prefix, by the rest of its name."""
        found = {}
        for name, value in list(self.received):
            if name.startswith(prefix):
                found.setdefault(name.removeprefix(prefix), []).append(value)
        return found
