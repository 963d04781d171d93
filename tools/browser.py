"""A headless Chromium, for the report's tests and its picture."""

import os
import shutil

from selenium import webdriver

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
]


def is_installed() -> bool:
    return bool(shutil.which("chromium") and shutil.which("chromedriver"))


class Browser(webdriver.Chrome):
    def __init__(self) -> None:
        # Selenium would otherwise download them.
        if not is_installed():
            raise RuntimeError("this needs chromium and chromedriver on the PATH")
        options = webdriver.ChromeOptions()
        options.binary_location = str(shutil.which("chromium"))
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        for flag in _FLAGS:
            options.add_argument(flag)
        if os.geteuid() == 0:  # As root, it does not start with its sandbox.
            options.add_argument("--no-sandbox")
        super().__init__(options, webdriver.ChromeService(shutil.which("chromedriver")))

    def set_screen(self, width: int, height: int, scheme: str = "light", scale: float = 1) -> None:
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
