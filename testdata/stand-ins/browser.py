"""Opens health pages in Chromium, as a desktop and a phone, light and dark: browser.py OUT FOLDER..."""

import http.server
import itertools
import json
import pathlib
import sys
import threading

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FACTS = """return {
  title: document.title,
  background: getComputedStyle(document.body).backgroundColor,
  requests: performance.getEntriesByType("resource").map(entry => entry.name),
  bytes: performance.getEntriesByType("navigation")[0].decodedBodySize,
  overflow: Math.max(0, document.documentElement.scrollWidth - arguments[0]),
  tags: document.querySelectorAll("script, img").length,
  marks: Object.fromEntries([...document.querySelectorAll("td[title]")].map(td => [td.title, td.textContent.trim()])),
}"""


def main(out: pathlib.Path, folders: list[str]) -> None:
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    options = webdriver.ChromeOptions()
    for argument in ("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars"):
        options.add_argument(argument)
    # It is to reach nothing but the server above.
    options.add_argument("--no-proxy-server")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    views = {}
    out.mkdir()
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as browser:
        for folder, device, scheme in itertools.product(folders, ("desktop", "phone"), ("light", "dark")):
            width, height = (1120, 930) if device == "desktop" else (375, 1500)
            screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": device == "phone"}
            browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
            media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
            browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
            browser.get(f"http://127.0.0.1:{server.server_port}/{folder}/index.html")
            name = f"{folder}-{device}-{scheme}"
            views[name] = browser.execute_script(FACTS, width)
            browser.save_screenshot(str(out / f"{name}.png"))
    (out / "views.json").write_text(json.dumps(views))


main(pathlib.Path(sys.argv[1]), sys.argv[2:])
