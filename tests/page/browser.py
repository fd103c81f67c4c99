"""Chromium and Firefox behind one small interface, over WebDriver."""

import os
import shutil
import time
from itertools import count

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

from tests.conftest import skip_unless

_PATIENCE_SECONDS = 30
_visits = count()
_WATCH = """() => {
  window.faults = [];
  addEventListener("error", (event) => faults.push(event.message));
  addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
  addEventListener("securitypolicyviolation", (event) => faults.push(event.blockedURI));
}"""
_IS_NEW = "return document.readyState === 'complete' && !document.documentElement.dataset.old"
# Waiting inside the page costs far less than asking again and again.
_WHEN_IDLE = """const timer = setInterval(() => {
  if (document.querySelector("main[aria-busy=true], .storing")) return;
  clearInterval(timer);
  arguments[0]();
}, 5)"""


def launch(name):
    """The browser and its driver are named, so that Selenium never downloads one."""
    if name == "chromium":
        options = webdriver.ChromeOptions()
        options.binary_location = _program("chromium", "google-chrome")
        service = webdriver.ChromeService(_program("chromedriver"))
        # Without a screen, animations and an emulated GPU only cost time.
        for flag in ("force-prefers-reduced-motion", "disable-gpu", "disable-component-update"):
            options.add_argument(f"--{flag}")
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            options.add_argument("--no-sandbox")
    else:
        options = webdriver.FirefoxOptions()
        options.binary_location = _program("firefox-esr", "firefox")
        service = webdriver.FirefoxService(_program("geckodriver"))
        options.set_preference("ui.prefersReducedMotion", 1)
    options.add_argument("--headless")
    options.enable_bidi = True
    driver = (webdriver.Chrome if name == "chromium" else webdriver.Firefox)(options, service)
    driver.script.pin(_WATCH)
    return driver


def _program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    skip_unless(path, f"put {names[0]} on PATH")
    return path


def eventually(read, expected=True):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (found := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.02)
    assert found == expected, f"{found!r} is not {expected!r}"


class Page:
    """Each action waits until the page is no longer busy, unless it is told not to."""

    def __init__(self, driver, width, height):
        self.driver, self.width, self.run = driver, width, driver.execute_script
        viewport = {"width": width, "height": height}
        driver.browsing_context.set_viewport(driver.current_window_handle, viewport)

    def open(self, server, place="", wait=True):
        """As a link that someone has sent: the page knows nothing but the address."""
        self.leave()
        # A new query makes a new document, far sooner than a detour through a blank page would.
        self._load(lambda: self.driver.get(f"{server.url}/?visit={next(_visits)}#{place}"))
        self.settle(wait)

    def _load(self, navigate):
        """Firefox's driver can return before the new document has come."""
        self.run("document.documentElement.dataset.old = 1")
        navigate()
        eventually(lambda: self.run(_IS_NEW))

    def leave(self):
        """Fails on any error in a script, or breach of the page's policy."""
        faults = self.run(
            "if (location.host) sessionStorage.clear(); return window.faults?.splice(0)"
        )
        assert not faults, faults

    def settle(self, wait=True):
        if wait:
            self.driver.execute_async_script(_WHEN_IDLE)

    def follow(self, place, wait=True):
        """Change the address, within the same page."""
        self.run("location.hash = arguments[0]", place)
        self.settle(wait)

    def back(self):
        before = self.address
        self.run("history.back()")
        eventually(lambda: self.address != before)
        self.settle()

    def reload(self):
        self._load(self.driver.refresh)
        self.settle()

    @property
    def address(self):
        return self.run("return location.hash.slice(1)")

    def control(self, name, within="body"):
        """The first visible button whose name starts so, scrolled into view."""
        found = self.run(
            """const [name, within] = arguments;
            const found = [...document.querySelectorAll(`${within} button`)].find((node) =>
                node.checkVisibility() && (node.ariaLabel ?? node.textContent).startsWith(name));
            found?.scrollIntoView({block: "nearest", inline: "nearest"});
            return found""",
            name,
            within,
        )
        assert found, f"no button {name!r} in: {self.text(within).split()}"
        return found

    def click(self, name, within="body", wait=True):
        self.control(name, within).click()
        self.settle(wait)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def press(self, *keys, wait=True):
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()
        self.settle(wait)

    def search(self, text):
        self.run("const box = document.getElementById('search'); box.value = ''; box.blur()")
        self.press("/", text)
        eventually(lambda: self.run("return !document.getElementById('found').hidden"))

    def texts(self, selector):
        return self.run(
            """return [...document.querySelectorAll(arguments[0])]
                .filter((node) => node.checkVisibility()).map((node) => node.textContent)""",
            selector,
        )

    def text(self, selector):
        return " ".join(self.texts(selector))

    def says(self, selector, words):
        eventually(lambda: words if words in (text := self.text(selector)) else text, words)

    @property
    def items(self):
        return self.run(
            "return [...document.querySelectorAll('#list > li')].map(n => n.dataset.item)"
        )

    @property
    def focus(self):
        """The name of what has the focus, which must be in view."""
        name, top, bottom, height = self.run(
            """const node = document.activeElement, {top, bottom} = node.getBoundingClientRect();
            return [node.dataset.name ?? node.id, top, bottom, innerHeight]"""
        )
        assert bottom > 0 and top < height, f"{name} is off screen"
        return name
