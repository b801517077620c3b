"""Runs a module's `play` in headless Chromium, as node would: it prints the console, and exits with the result.

Usage: in_chromium.py MODULE [ARGUMENT]..."""

import json
import signal
import subprocess
import sys
import tempfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PAGE = """<script type="importmap">{"imports": {"@muster/client": "/node_modules/@muster/client/index.js"}}</script>
<script type="module">
let sent = Promise.resolve();
const post = (path, body) => { sent = sent.then(() => fetch(path, { method: "POST", body })); };
const fail = (error) => { post("/log", error?.stack ?? error); post("/exit", 3); };
console.log = (...words) => post("/log", words.join(" "));
onerror = (message) => fail(message);
onunhandledrejection = ({ reason }) => fail(reason);
post("/exit", await (await import("/@MODULE@")).play?.(...@ARGUMENTS@) ?? 0);
</script>"""


class Site(SimpleHTTPRequestHandler):
    status: int | None = None

    def do_GET(self) -> None:
        if self.path != "/":
            return super().do_GET()
        page = PAGE.replace("@MODULE@", Path(sys.argv[1]).name)
        self.answer(page.replace("@ARGUMENTS@", json.dumps(sys.argv[2:])).encode())

    def do_POST(self) -> None:
        text = self.rfile.read(int(self.headers["content-length"])).decode()
        if self.path == "/exit":
            Site.status = int(text)
        else:
            print(text, flush=True)
        self.answer(b"")

    def answer(self, body: bytes) -> None:
        self.send_response(200)
        self.send_header("content-type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def main() -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    site = partial(Site, directory=str(Path(sys.argv[1]).parent))
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), site) as server,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
    ):
        command = ["chromium", "--headless", "--no-sandbox", "--disable-gpu"]
        command += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        # Without a debugger to wait for, a headless browser may exit once the page has loaded.
        command += [f"--user-data-dir={profile}", "--remote-debugging-port=0"]
        command += [f"http://127.0.0.1:{server.server_port}/"]
        browser = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            server.timeout = 0.1
            while Site.status is None and browser.poll() is None:
                server.handle_request()
        finally:
            browser.terminate()
            browser.wait()
    return 4 if Site.status is None else Site.status


if __name__ == "__main__":
    sys.exit(main())
