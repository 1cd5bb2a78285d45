"""Chromium and Firefox, kept to loopback, and a site and a gateway for them to visit."""

import asyncio
import json
import os
import queue
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import AsyncExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect, sync_playwright

from gateway_aio import GatewayLimits, Settings, serving
from gateway_aio.settings import WebRtcSettings
from tests.gateway.tap import tapping
from tests.support.waiting import PATIENCE_S

INSECURE_HOST = "insecure.test"
"""Chromium finds it at 127.0.0.1, but does not trust it as it does that address."""

_CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    f"--host-resolver-rules=MAP {INSECURE_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-features=WebRtcHideLocalIpsWithMdns",
    "--allow-loopback-in-peer-connection",
    "--autoplay-policy=document-user-activation-required",
]
_FIREFOX_PREFERENCES = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.startup.homepage_override.mstone": "ignore",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.autoplay.default": 0,
    "media.cubeb.force_mock_context": True,  # A machine with no sound card has no audio clock.
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disablePrefetch": True,
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.type": 1,
    "network.trr.mode": 5,
    "toolkit.telemetry.enabled": False,
}

expect.set_options(timeout=1000 * PATIENCE_S)


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    assert path, "install Chromium and put it on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_CHROMIUM_FLAGS)


@contextmanager
def firefox(url, profile):
    """Shows the page. Any request beyond loopback goes to a proxy port that refuses it."""
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "install Firefox and put it on the PATH"
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        port = refusing.getsockname()[1]
        ports = {"network.proxy.http_port": port, "network.proxy.ssl_port": port}
        preferences = (_FIREFOX_PREFERENCES | ports).items()
        lines = [f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences]
        (profile / "user.js").write_text("".join(lines))
        command = [path, "--headless", "--no-remote", "--profile", profile, url]
        env = os.environ | {"HOME": str(profile), "MOZ_CRASHREPORTER_DISABLE": "1"}
        with subprocess.Popen(command, env=env, start_new_session=True) as process:
            try:
                yield
            finally:
                os.killpg(process.pid, signal.SIGKILL)


class Site(ThreadingHTTPServer):
    """Another origin. It serves `html` at every path, and keeps the JSON that is posted to it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _SiteHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.insecure_url = f"http://{INSECURE_HOST}:{self.server_port}"
        self.html = "<!doctype html><body>"
        self.posts = queue.Queue()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02]).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def next_post(self):
        return self.posts.get(timeout=PATIENCE_S)


class _SiteHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(self.server.html.encode())

    def do_POST(self):
        self.server.posts.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *line):
        pass


class TappedGateway:
    """A gateway and a `Tap` before a service, on a thread of their own. It can stop and hang."""

    def __init__(self, service, *origins, is_tapped=True):
        self._service, self._is_tapped = service, is_tapped
        # WebRTC's default is the HTTP port's number, which some UDP socket may already have.
        with socket.socket(type=socket.SOCK_DGRAM) as free:
            free.bind(("127.0.0.1", 0))
            webrtc = WebRtcSettings(port=free.getsockname()[1])
        self._settings = Settings(GatewayLimits(), frozenset(origins), webrtc=webrtc)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._tapping, self._serving = AsyncExitStack(), AsyncExitStack()
        self._port = 0

    def __enter__(self):
        self._thread.start()
        self.tap = self._run(self._tapping.enter_async_context(tapping(self._service)))
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        self._run(self._tapping.aclose())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def start(self):
        backend = self.tap.address if self._is_tapped else self._service
        gateway = serving(backend, "127.0.0.1", self._port, self._settings)
        self._port = self._run(self._serving.enter_async_context(gateway))
        self.http = f"http://127.0.0.1:{self._port}"

    def stop(self):
        self._run(self._serving.aclose())

    @contextmanager
    def hung(self):
        """Its sockets stay open and accept, but nothing is read or answered."""
        is_hung, may_go_on = threading.Event(), threading.Event()
        self._loop.call_soon_threadsafe(lambda: (is_hung.set(), may_go_on.wait()))
        is_hung.wait()
        try:
            yield
        finally:
            may_go_on.set()

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(PATIENCE_S)
