"""The report, as headless Chromium shows it."""

import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import matplotlib.image
import pytest

import markovfit as mf
from conftest import ROOT, command

ODD_LABELS = ["</script>", 'a"b', "=1+1", "<img src=x onerror=alert(1)>", "&amp; ]]> é"]
# Runs in a page around the report, which itself allows no script.
MEASURE = """<iframe src="report.html" width="1200" height="900" onload="
  const page = this.contentDocument, box = node => node.getBoundingClientRect();
  const spills = text => {
    const [own, frame] = [box(text), box(text.closest('svg'))];
    return Math.max(frame.left - own.left, own.right - frame.right, own.bottom - frame.bottom) > 1;
  };
  document.body.textContent = encodeURIComponent(JSON.stringify({
    spilling: [...page.querySelectorAll('svg text')].filter(spills).map(text => text.textContent),
    sizes: [...page.querySelectorAll('svg')].map(svg => Math.min(box(svg).width, box(svg).height)),
    width: page.documentElement.scrollWidth,
  }))"></iframe>"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text)


def chromium(page, *options):
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    # Its sandbox cannot start in most containers. The page is our own, and no name resolves.
    quiet = ["--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    quiet += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={os.getcwd()}/profile"]
    call = [program, "--headless", *quiet, *options, Path(page).absolute().as_uri()]
    return subprocess.run(call, capture_output=True, text=True, check=True, timeout=120).stdout


def assert_laid_out():
    Path("around.html").write_text(MEASURE)
    body = chromium("around.html", "--allow-file-access-from-files", "--dump-dom")
    found = json.loads(unquote(re.search("<body>(.*)</body>", body, re.DOTALL)[1]))
    assert found["spilling"] == [] and min(found["sizes"]) > 50 and found["width"] <= 1200


def test_a_log_gets_every_section_and_python_the_same_pictures():
    log = ROOT / "examples" / "tickets.csv"
    command("learn", log, "--time-unit", "days", "--report", "report.html")
    page = Page(chromium("report.html", "--dump-dom"))
    sections = {value for name, value in page.attributes if name == "id"}
    assert sections >= {"model", "lengths", "waiting", "convergence", "size"}
    assert not [pair for pair in page.attributes if pair[0] in ("src", "href")]
    assert_laid_out()
    chromium("report.html", "--window-size=1200,900", f"--screenshot={os.getcwd()}/page.png")
    assert matplotlib.image.imread("page.png")[..., :3].std() > 0.05

    pictures = mf.learn(log, time_unit="days").report().pictures
    written = Path("report.html").read_text()
    assert len(pictures) == 5
    assert all(picture.svg in written for own in pictures.values() for picture in own)


def test_odd_labels_stay_text():
    mf.learn([ODD_LABELS, ODD_LABELS[::-1]], states=5).report("</title><b>").save("report.html")
    page = Page(chromium("report.html", "--dump-dom"))
    assert not page.tags & {"script", "img", "b"}
    assert all(label in "".join(page.texts) for label in [*ODD_LABELS, "</title><b>"])
    assert_laid_out()


def test_estimates_come_with_their_intervals():
    model, sampling = ROOT / "examples" / "epidemic.prism", ("--sampling", "jumps")
    drawing = ("--const", "contact=0.5,illness=4", "--count", 5, "--length", 50)
    command("simulate", model, *drawing, "--observe", "ill", "-o", "traces.csv")
    found = command("estimate", model, "traces.csv", *sampling, "--report", "report.html")
    text = " ".join(Page(chromium("report.html", "--dump-dom")).texts)
    shown = [float(number) for number in re.findall(r"\d+\.\d+", text)]
    for own in found["parameters"].values():
        for number in (own["value"], *own["interval"]):
            assert pytest.approx(number, rel=0.01) in shown
    assert_laid_out()
