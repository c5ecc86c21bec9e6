"""The site that `make site` built, in a real browser. `make test-site` builds it and runs these."""

import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

SITE = Path(__file__).parents[2] / "build/site"
PHONE = {"width": 360, "height": 740}
PATIENCE = 120_000  # milliseconds; Python loads slowly on a busy machine
NO_OTHER_HOST = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *parts):
        pass


@pytest.fixture(scope="session")
def address():
    """Below the server's root, as a lecturer's folder would be."""
    assert SITE.is_dir(), "run `make site` first"
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=SITE.parent)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/site/"
        server.shutdown()


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        expect.set_options(timeout=PATIENCE)
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", NO_OTHER_HOST]
        )


@pytest.fixture(scope="session")
def visit(browser, address):
    """``with visit() as tab`` is a new reader, on a phone unless Playwright's options say not.

    A script's error, a missing file or a request that would leave the site fails the test.
    """

    @contextmanager
    def visit(**options):
        def note_if_outside(request):
            if not request.url.startswith((address, SITE.as_uri(), "blob:")):
                faults.append(f"asked for {request.url}")

        faults = []
        options = {"viewport": PHONE, "reduced_motion": "reduce"} | options
        with browser.new_context(base_url=address, **options) as reader:
            reader.on("request", note_if_outside)
            reader.on("weberror", lambda fault: faults.append(fault.error.message))
            reader.on("response", lambda got: got.status < 400 or faults.append(got.url))
            reader.set_default_timeout(PATIENCE)
            yield reader.new_page()
        assert faults == []

    return visit


@pytest.fixture
def tab(visit):
    with visit() as tab:
        yield tab
