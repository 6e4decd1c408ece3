"""Drives `clrscope view` in a headless browser, for the tests, the benchmarks and the README's pictures."""
import contextlib
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.firefox.service import Service as GeckoService

# Calls back once no request is under way and the result is on the screen.
WHEN_IDLE = """const done = arguments[arguments.length - 1];
    const isIdle = () => document.body.getAttribute("aria-busy") === "false";
    const look = () => requestAnimationFrame(() => setTimeout(() => isIdle() ? done() : look()));
    look();"""


def chromium() -> Any:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or "chromium"
    for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                 "disable-component-update", "disable-sync", "window-size=1400,900"]:
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    driver.set_script_timeout(120)
    return driver


def firefox(geckodriver: object) -> Any:
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or "firefox"
    for flag in ["--headless", "--width=1400", "--height=900"]:
        options.add_argument(flag)
    driver = webdriver.Firefox(service=GeckoService(str(geckodriver), log_path=os.devnull), options=options)
    driver.set_script_timeout(120)
    return driver


@contextlib.contextmanager
def viewer(clrscope: object, *arguments: object, **options: Any) -> Iterator[tuple[str, "subprocess.Popen[str]"]]:
    """The address and the process of `clrscope view`, which must end well at Ctrl-C."""
    command = [str(word) for word in (clrscope, "view", "--no-browser", *arguments)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            assert process.stdout
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:"), command
            yield address, process
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()


def settle(driver: Any) -> None:
    driver.execute_async_script(WHEN_IDLE)


def show(driver: Any, address: str, **state: object) -> None:
    driver.get(f"{address}#{urlencode(state)}")
    settle(driver)
