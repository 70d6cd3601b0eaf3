"""The status page in headless Chromium."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest

from harness import Daemon, eventually
from sample_jobs import doubling_job, endless_job, start
from tokens import add_token

webdriver = pytest.importorskip("selenium.webdriver")
pytestmark = pytest.mark.skipif(
    not (shutil.which("chromium") and shutil.which("chromedriver")),
    reason="chromium and chromedriver are not installed",
)

HTML = "\"'><img src=x onerror=alert(1)>&amp;<b>"


class Tab:
    def __init__(self, driver) -> None:
        self.driver = driver

    def ask(self, expression: str):
        return self.driver.execute_script(f"return {expression}")

    def text(self, selector: str = "body") -> str:
        return self.ask(f"document.querySelector({selector!r})?.innerText ?? ''")

    def await_text(self, words: str, selector: str = "body") -> None:
        print("waiting for", words)  # shown if they never come
        eventually(lambda: words in self.text(selector))

    def click(self, selector: str) -> None:
        self.ask(f"document.querySelector({selector!r}).click()")

    def type_token(self, token: str) -> None:
        self.await_text("Your token")
        self.driver.switch_to.active_element.send_keys(token + "\n")

    def sign_in(self, daemon: Daemon, token: str | None = None, path: str = "/") -> None:
        self.driver.get(f"http://{daemon.http_address}{path}")
        self.type_token(token or daemon.token)
        self.await_text("Sign out")


@pytest.fixture(scope="module")
def driver() -> Iterator:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in "headless", "no-sandbox", "disable-dev-shm-usage", "no-proxy-server":
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as chrome:
        yield chrome


@pytest.fixture
def tab(driver) -> Iterator[Tab]:
    """A new one, in which no script may fail and nothing may break the content policy."""
    driver.switch_to.new_window("tab")
    yield Tab(driver)
    complaints = [entry for entry in driver.get_log("browser") if entry["source"] != "network"]
    driver.close()
    driver.switch_to.window(driver.window_handles[0])
    assert [entry for entry in complaints if entry["level"] == "SEVERE"] == []


def test_signing_in_and_out(tab: Tab, tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path) as daemon:
        job_id = daemon.run(doubling_job(files))["id"]
        address = f"http://{daemon.http_address}/"
        tab.driver.get(f"{address}?job={job_id}")
        tab.type_token("wröng")
        tab.await_text("The token is wrong")
        assert "y.npy" not in tab.text()
        tab.type_token(f" {daemon.token} ")
        tab.await_text("x.npy → y.npy, peak", "h1")

        tab.click(".brand")
        tab.await_text(job_id, "#ended")
        loaded = tab.ask("performance.getEntriesByType('resource').map((one) => one.name)")
        assert len(loaded) > 2
        assert [url for url in loaded if not url.startswith(address) or daemon.token in url] == []
        assert (tab.driver.current_url, tab.driver.get_cookies()) == (address, [])

        tab.click("#sign-out")
        tab.await_text("Your token")
        tab.driver.back()
        tab.await_text("Your token")
        assert job_id not in tab.text()


def test_it_follows_jobs_by_itself(tab: Tab, tmp_path: Path, files: Path) -> None:
    with Daemon(tmp_path, config={"max_running_jobs": 1}) as daemon, daemon.connect() as client:
        secret = add_token(daemon.state, "root", "--admin")
        daemon.reload()
        tab.sign_in(daemon, secret)
        running = start(client, endless_job(files))
        queued = client.call("submit", job=doubling_job(files))["id"]
        tab.await_text(queued, "#queued")
        tab.await_text(running, "#running")
        tab.await_text("bottleneck", "#running")
        assert tab.ask("document.querySelector('[data-stage=compute]').getBBox().height") > 0
        first = tab.text("#running")
        eventually(lambda: tab.text("#running") != first)

        client.call("cancel", id=running)
        tab.await_text("succeeded", "#ended")
        assert running in tab.text("#ended")

        daemon.cli("token", "remove", "root", "--state", daemon.state)
        daemon.reload()
        tab.await_text("has been removed")
        assert running not in tab.text()
        tab.type_token(daemon.token)
        tab.await_text(running)
    tab.await_text("does not answer")


def test_html_in_names_and_paths_stays_text(tab: Tab, tmp_path: Path, files: Path) -> None:
    folder = files / "<" / "script><script>alert(1)<" / "script>"
    folder.mkdir(parents=True)
    source = folder / f"{HTML}.npy"
    np.save(source, np.arange(5))
    job = {
        "inputs": {"x": source},
        "compute": {"y": "where(x<x.max(), x, 0)"},
        "outputs": {"y": {"path": folder / "<h1>y.zarr", "attrs": {HTML: HTML}}},
    }
    with Daemon(tmp_path, config={"max_running_jobs": 1}) as daemon, daemon.connect() as client:
        done = client.run(job)["id"]
        blocker = start(client, endless_job(folder, f"<svg onload=alert(1)>{HTML}.npy"))
        doomed = client.call("submit", job=job | {"outputs": {"y": "-"}})["id"]

        def assert_only_text(*texts: str) -> None:
            for text in texts:
                tab.await_text(text, "main")
            assert (
                tab.ask("document.querySelectorAll('main :is(img, b, script), [onload]').length")
                == 0
            )
            assert tab.ask("document.querySelectorAll('h1').length") <= 1

        tab.sign_in(daemon)
        assert_only_text(f"{HTML}.npy → <h1>y.zarr", f"{HTML}.npy → y", "<svg onload=alert(1)>")
        source.unlink()
        client.call("cancel", id=blocker)
        message = client.call("wait", id=doomed)["error"]["message"]
        assert HTML in message
        assert_only_text("failed")

        tab.click(f'a[href="?job={doomed}"]')
        assert_only_text(message)
        tab.driver.get(f"http://{daemon.http_address}/?job={done}")
        assert_only_text(str(source), "where(x<x.max(), x, 0)", 'attrs: {"\\' + HTML)
        assert tab.driver.title.startswith(HTML)


def test_both_colour_schemes_reach_the_timeline(tab: Tab, daemon: Daemon, files: Path) -> None:
    def brightness(selector: str, style: str) -> int:
        colour = tab.ask(f"getComputedStyle(document.querySelector({selector!r})).{style}")
        return sum(map(int, colour.removeprefix("rgb(").removesuffix(")").split(","))) // 3

    tab.sign_in(daemon, path=f"/?job={daemon.run(doubling_job(files))['id']}")
    for scheme, sign in ("light", 1), ("dark", -1):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        tab.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        paper = brightness("#timeline", "backgroundColor")
        assert sign * (paper - brightness("#timeline .advice", "fill")) > 150
