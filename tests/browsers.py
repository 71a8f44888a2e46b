"""One way to drive headless Chromium and Firefox.

    @pytest.fixture(scope="module", params=browsers.NAMES)
    def browser(request):
        with browsers.launch(request.param) as browser:
            yield browser

Chromium is driven by Playwright, and a stock Firefox by WebDriver BiDi. Mouse, touch and keys are
the browser's own input, not events made by a script. A browser that the machine lacks skips its
tests. Keep the fixture's scope to a module: a thread can run only one Playwright at a time.
"""

import base64
import itertools
import json
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest

NAMES = ("chromium", pytest.param("firefox", marks=pytest.mark.long))
LAPTOP, PHONE = (1280, 800), (390, 844)
PATIENCE_S = 120

_KEYS = {
    **{"Backspace": "\ue003", "Tab": "\ue004", "Enter": "\ue006", "Escape": "\ue00c"},
    **{"Space": " ", "PageUp": "\ue00e", "PageDown": "\ue00f", "End": "\ue010", "Home": "\ue011"},
    **{"ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"},
}
_POINT = """(selector, across, down) => {
  const element = document.querySelector(selector);
  if (!element?.getClientRects().length) throw new Error(`${selector} is not shown`);
  const point = () => {
    const box = element.getBoundingClientRect();
    return [Math.round(box.x + across * box.width), Math.round(box.y + down * box.height)];
  };
  if (!element.contains(document.elementFromPoint(...point())))
    element.scrollIntoView({block: "center", behavior: "instant"});
  return point();
}"""


def until(condition, what):
    """Wait for a function to return something true, and return that."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)
    return value


class Browser:
    """One tab. Elements go by CSS selectors, and `at` is a place in one, as shares of its box."""

    def __init__(self, folder):
        self.downloads = folder / "downloads"
        self.downloads.mkdir(exist_ok=True)
        self._messages, self._requests, self._home = [], [], ""

    def open(self, url, size=LAPTOP):
        """Load a page afresh, and forget the problems of the last one."""
        self._navigate("about:blank")
        self.resize(*size)
        self._messages.clear()
        self._requests.clear()
        self._home = url if url.startswith("file:") else f"http://{urlsplit(url).netloc}/"
        self._navigate(url)

    @property
    def problems(self):
        """Console messages, uncaught errors, and requests to anywhere but the page's own home."""
        self.evaluate("() => null")  # Events that came before this answer have now been read.
        own = ("data:", "blob:", "about:", self._home)
        return [*self._messages, *(url for url in self._requests if not url.startswith(own))]

    def wait(self, function, *arguments):
        return until(lambda: self.evaluate(function, *arguments), f"{function} {arguments}")

    def text(self, selector):
        return self.evaluate("s => document.querySelector(s).innerText", selector)

    def click(self, selector, at=(0.5, 0.5)):
        self._mouse([self.evaluate(_POINT, selector, *at)])

    def tap(self, selector, at=(0.5, 0.5)):
        self._touch([self.evaluate(_POINT, selector, *at)])

    def drag(self, selector, by, at=(0.5, 0.5), touch=False):
        """Press, move by some pixels across and down, and let go. With `touch` it is a swipe."""
        x, y = self.evaluate(_POINT, selector, *at)
        path = [[round(x + by[0] * n / 6), round(y + by[1] * n / 6)] for n in range(7)]
        (self._touch if touch else self._mouse)(path)

    def focus(self, selector):
        self.evaluate("s => document.querySelector(s).focus()", selector)

    def fill(self, selector, text):
        """Type over what a field holds."""
        self.click(selector)
        self.evaluate("s => document.querySelector(s).select()", selector)
        self.press(*(text or ["Backspace"]))

    def download(self, selector):
        """Click, and return the name and bytes of the file that the browser then saves."""
        path = self._download(selector)
        content = path.read_bytes()
        path.unlink()
        return path.name, content


class _Chromium(Browser):
    def __init__(self, folder, browser):
        super().__init__(folder)
        self._page = page = browser.new_page(has_touch=True)
        page.set_default_timeout(1000 * PATIENCE_S)
        page.on("console", lambda message: self._messages.append(message.text))
        page.on("pageerror", lambda error: self._messages.append(str(error)))
        page.on("request", lambda request: self._requests.append(request.url))
        self._devtools = page.context.new_cdp_session(page)

    def evaluate(self, function, *arguments):
        """Call a JavaScript function, given as text. Its arguments and result are JSON."""
        return self._page.evaluate(f"list => ({function})(...list)", list(arguments))

    def resize(self, width, height):
        self._page.set_viewport_size({"width": width, "height": height})

    def press(self, *keys):
        """Press characters, or keys by name, such as "Enter" and "ArrowLeft"."""
        for key in keys:
            (self._page.keyboard.type if len(key) == 1 else self._page.keyboard.press)(key)

    def pdf(self):
        """The page as it prints on A4."""
        return self._page.pdf(format="A4")

    def screenshot(self, whole=False):
        return self._page.screenshot(full_page=whole, caret="initial")

    def _navigate(self, url):
        self._page.goto(url)

    def _mouse(self, path):
        self._page.mouse.move(*path[0])
        self._page.mouse.down()
        for point in path[1:]:
            self._page.mouse.move(*point)
        self._page.mouse.up()

    def _touch(self, path):
        kinds = ["touchStart", *["touchMove"] * len(path[1:])]
        steps = [(kind, [{"x": x, "y": y}]) for kind, (x, y) in zip(kinds, path, strict=True)]
        for kind, points in (*steps, ("touchEnd", [])):
            self._devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def _download(self, selector):
        with self._page.expect_download() as started:
            self.click(selector)
        path = self.downloads / started.value.suggested_filename
        started.value.save_as(path)
        return path


class _Firefox(Browser):
    def __init__(self, folder, socket):
        super().__init__(folder)
        self._socket, self._ids = socket, itertools.count(1)
        self._send("session.new", capabilities={})
        self._tab = self._send("browsingContext.create", type="tab")["context"]
        events = ["log.entryAdded", "network.beforeRequestSent"]
        self._send("session.subscribe", events=events, contexts=[self._tab])

    def evaluate(self, function, *arguments):
        call = f"({function})(...{json.dumps(arguments)})"
        answer = self._send(
            "script.evaluate",
            expression=f"(async () => JSON.stringify((await {call}) ?? null))()",
            target={"context": self._tab},
            awaitPromise=True,
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    def resize(self, width, height):
        self._in_tab("browsingContext.setViewport", viewport={"width": width, "height": height})

    def press(self, *keys):
        values = [key if len(key) == 1 else _KEYS[key] for key in keys]
        actions = [{"type": way, "value": v} for v in values for way in ("keyDown", "keyUp")]
        source = {"type": "key", "id": "keys", "actions": actions}
        self._in_tab("input.performActions", actions=[source])

    def pdf(self):
        printed = self._in_tab("browsingContext.print", page={"width": 21, "height": 29.7})
        return base64.b64decode(printed["data"])

    def screenshot(self, whole=False):
        origin = "document" if whole else "viewport"
        shot = self._in_tab("browsingContext.captureScreenshot", origin=origin)
        return base64.b64decode(shot["data"])

    def _navigate(self, url):
        self._in_tab("browsingContext.navigate", url=url, wait="complete")

    def _mouse(self, path):
        self._point("mouse", path)

    def _touch(self, path):
        self._point("touch", path)

    def _point(self, kind, path):
        first, *rest = ({"type": "pointerMove", "x": x, "y": y} for x, y in path)
        down, up = ({"type": way, "button": 0} for way in ("pointerDown", "pointerUp"))
        source = {"type": "pointer", "id": kind, "parameters": {"pointerType": kind}}
        self._in_tab(
            "input.performActions", actions=[source | {"actions": [first, down, *rest, up]}]
        )

    def _download(self, selector):
        def saved():
            files = list(self.downloads.iterdir())
            whole = len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size
            return whole and files[0]

        self.click(selector)
        return until(saved, "a download")

    def _in_tab(self, method, **parameters):
        return self._send(method, context=self._tab, **parameters)

    def _send(self, method, **parameters):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv(PATIENCE_S))).get("id") != number:
            if message.get("method") == "log.entryAdded":
                self._messages.append(message["params"]["text"])
            elif message.get("method") == "network.beforeRequestSent":
                self._requests.append(message["params"]["request"]["url"])
        assert message["type"] == "success", message
        return message["result"]


@contextmanager
def launch(name):
    """A `Browser`: "chromium" or "firefox"."""
    programs = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}
    program = next(filter(None, map(shutil.which, programs[name])), None)
    if program is None:
        pytest.skip(f"{name.capitalize()} is not on the PATH")
    start = _chromium if name == "chromium" else _firefox
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        start(program, Path(folder)) as browser,
    ):
        browser.name = name
        yield browser


@contextmanager
def _chromium(program, folder):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver, driver.chromium.launch(executable_path=program) as browser:
        yield _Chromium(folder, browser)


@contextmanager
def _firefox(program, folder):
    from websockets.sync.client import connect

    preferences = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder / "downloads"),
        "browser.download.alwaysOpenPanel": False,
        "browser.download.viewableInternally.enabledTypes": "",
        "dom.w3c_touch_events.enabled": 1,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
    }
    lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items())
    (folder / "user.js").write_text("".join(lines))

    def address():  # Firefox writes the port that it took into its profile.
        assert process.poll() is None, "Firefox ended as it started"
        with suppress(OSError, ValueError):
            found = json.loads((folder / "WebDriverBiDiServer.json").read_text())
            return f"ws://{found['ws_host']}:{found['ws_port']}/session"

    flags = ["--headless", "--no-remote", "--profile", folder, "--remote-debugging-port=0"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program, *flags], **quiet) as process:
        try:
            url = until(address, "Firefox to start")
            with connect(url, max_size=None, proxy=None, ping_interval=None) as socket:
                yield _Firefox(folder, socket)
        finally:
            process.terminate()
