"""An office service on loopback, which tests and the benchmark can slow down or break."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

ANSWERS = {
    "events": [{"id": 7, "title": "Review", "start_time": "2027-01-05T09:00:00Z", "end_time": "2027-01-05T10:00:00Z"}],
    "emails": [{"id": "m", "subject": "Terms", "from_address": "Kim Roy <kim@example.com>", "body_text": None}],
    "notes": [{"id": "n", "title": "Ideas"}],
    "documents": [{"id": "d", "title": "Contract"}],
}


class OfficeService:
    def __init__(self):
        self.reset()
        service = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlsplit(self.path)
                name = url.path.strip("/")
                service.requests.append((name, parse_qs(url.query), self.headers["Authorization"]))
                service.before(name)
                body = json.dumps({name: ANSWERS[name]}).encode()
                self.send_response(503 if name in service.broken else 200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def reset(self):
        self.requests, self.broken, self.before = [], set(), lambda name: None

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
