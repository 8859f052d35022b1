import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

IS_FIREFOX = os.environ.get("REPLAY_BROWSER") == "firefox"
NAMES = ["firefox", "firefox-esr"] if IS_FIREFOX else ["chromium", "chromium-browser", "google-chrome"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    """Starts Chromium, or Firefox if the environment has REPLAY_BROWSER=firefox."""
    path = next(filter(None, map(shutil.which, NAMES)), None)
    if path is None:
        pytest.skip(f"needs {NAMES[0]}")
    with sync_playwright() as playwright:
        if IS_FIREFOX:
            settings = {"browser.sessionhistory.max_total_viewers": 0}  # so that Back loads the page anew
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=path, firefox_user_prefs=settings)
        else:
            yield playwright.chromium.launch(executable_path=path, args=QUIET)
