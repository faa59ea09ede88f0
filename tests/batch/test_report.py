import os
import shutil

import numpy as np
import pytest

from fuzzyseg.batch import Outcome, segment_folder
from fuzzyseg.batch.summary import write_summary
from studies import csv_rows, fill, put

HOSTILE = '=1+1<b>#"&.png'


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    fill(folder / "in", 4)
    put(folder / "in" / HOSTILE)
    put(folder / "in/odd.png", means=(40, 200, 210), labels=np.tile([1, 2, 2, 3], (48, 16)))
    put(folder / "in/<script>flat.png", np.zeros((8, 8), np.uint8))
    return segment_folder(folder / "in", method="fcm", names="<i>a,b,c", output=folder / "out")


@pytest.fixture(scope="module")
def browser():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = "background-networking component-update gpu quic sync"
    flags = ["headless", "no-first-run", *(f"disable-{name}" for name in quiet.split())]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as driver:
        driver.set_window_size(1280, 1000)
        yield driver


def shown(browser):
    return browser.execute_script(
        "return [...document.querySelectorAll('tr:not([hidden]) .name')].map(c => c.textContent)"
    )


def click(browser, key):
    browser.find_element("css selector", f"[data-key={key}] button").click()


def test_names_stay_text_in_the_summary_and_the_page(study):
    assert f"'{HOSTILE}" in {row["image"] for row in csv_rows(study.summary)}
    page = study.report.read_text()
    assert "=1+1&lt;b&gt;" in page
    assert not any(markup in page for markup in ("<b>", "<i>a", "<script>flat"))


@pytest.mark.browser
def test_the_page_shows_doubts_first_and_sorts_and_filters(study, browser):
    browser.get(study.report.as_uri())
    assert shown(browser)[:2] == ["<script>flat.png", "odd.png"]
    click(browser, "index")
    assert shown(browser) == [outcome.name for outcome in study.outcomes]
    click(browser, "index")
    assert shown(browser) == [outcome.name for outcome in reversed(study.outcomes)]
    browser.find_elements("tag name", "option")[1].click()
    assert shown(browser)[0] == "odd.png"
    browser.find_element("id", "filter").send_keys("<B>")
    assert shown(browser) == [HOSTILE]
    assert browser.get_log("browser") == []
    browser.find_element("css selector", "tr:not([hidden]) img").click()
    assert browser.execute_script("return document.images[0].naturalWidth") > 1000


@pytest.mark.browser
def test_the_page_needs_no_other_file(study, browser, tmp_path):
    browser.get((tmp_path / shutil.copy(study.report, tmp_path)).as_uri())
    widths = browser.execute_script(
        "return Promise.all([...document.images].map(i => i.decode().then(() => i.naturalWidth)))"
    )
    assert widths == [160] * 6
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


@pytest.mark.browser
def test_with_5000_images_only_the_rows_in_view_are_laid_out(study, browser):
    path = study.outcomes[-1].record_path
    write_summary(
        path.parent.parent, [Outcome(f"{n}.png", "done", path) for n in range(5000)], False, False
    )
    browser.get((path.parent.parent / "report.html").as_uri())
    click(browser, "index"), click(browser, "index")
    assert shown(browser)[:2] == ["4999.png", "4998.png"]
    laid_out = browser.execute_script(
        "return [...document.images].filter(i => i.checkVisibility({contentVisibilityAuto: true}))"
    )
    assert 0 < len(laid_out) < 100
