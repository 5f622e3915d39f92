"""An app in another language, which trusts its third party too much: python3 weather.py PORT."""

import json
import sys
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any


def ask(url: str) -> Any:
    with urllib.request.urlopen(url, timeout=0.5) as reply:
        return json.load(reply)


UNIT = ask("https://sky.test/settings")["unit"]


def forecast() -> tuple[int, object]:
    try:
        days = ask("https://sky.test/towns/4711/days")["days"]
        degrees = [float(day["degrees"]) for day in days]
    except TimeoutError:
        print("timed out", flush=True)
        return 504, {}
    except Exception:
        return 502, {}
    return 200, {"mean": sum(degrees) / len(degrees), "unit": UNIT}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        try:
            status, body = forecast() if self.path == "/forecast" else (404, {})
        except ZeroDivisionError:
            status, body = 500, {}
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
