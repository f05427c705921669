#!/usr/bin/env python3
"""An advisor on loopback. It keeps each prompt as NAME.prompt, and replies with NAME.answer."""

import argparse
import hashlib
import json
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any


class Replay(BaseHTTPRequestHandler):
    def __init__(self, folder: Path, *arguments: Any) -> None:
        self.folder = folder
        super().__init__(*arguments)

    def do_POST(self) -> None:
        prompt = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][0]["content"]
        name = hashlib.sha256(prompt.encode()).hexdigest()[:12]
        (self.folder / f"{name}.prompt").write_text(prompt)
        answer = self.folder / f"{name}.answer"
        message = {"role": "assistant", "content": answer.read_text() if answer.exists() else ""}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("port", type=int)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    ThreadingHTTPServer(("127.0.0.1", options.port), partial(Replay, options.folder)).serve_forever()


if __name__ == "__main__":
    main()
