"""The pages in a real browser. Collected only when `--browser PROGRAM` is given."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from toy import toy_corpus

from eventnugget import Document, Nugget, Realis, write

HOSTILE = '</script></style></textarea>"\'><img src=x onerror="document.title=1">&amp;'
TEXT = "😀😀 killed,\r\n will resign"
FOUND = (
    Nugget(3, 9, "killed", "Conflict.Attack", Realis.ACTUAL, 0.6),
    Nugget(3, 9, "killed", "Life.Die", Realis.ACTUAL, 0.9),
    Nugget(18, 24, "resign", "Personnel.End-Position", Realis.OTHER, 0.8),
)


@pytest.fixture(scope="module")
def browser(pytestconfig):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which(pytestconfig.getoption("browser")))


@pytest.fixture
def page(browser, run):
    page, errors = browser.new_page(), []
    page.on("pageerror", errors.append)
    page.on("console", lambda message: errors.append(message.text))  # the page's policy logs what it blocks
    yield page
    page.close()
    assert errors == []


def show(page, documents):
    write(documents, "report.html")
    page.goto(Path("report.html").resolve().as_uri())


def shown(page, attribute="type"):
    return [tag.get_attribute(f"data-{attribute}") for tag in page.locator(".tag:visible").all()]


def test_highlights_are_aligned_and_nothing_is_fetched(page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    show(page, [Document("a", TEXT, FOUND)])
    assert page.locator("mark").all_inner_texts() == ["killed", "resign"]
    styles = page.locator("mark").evaluate_all("marks => marks.map(m => getComputedStyle(m).borderBottomStyle)")
    assert styles == ["solid", "dashed"]
    page.locator(".tag").evaluate_all("tags => tags.forEach(tag => tag.remove())")
    assert page.locator(".text").text_content() == TEXT.replace("\r", "")
    assert requests == [page.url]


def test_filters_and_the_chart(page):
    show(page, [Document("a", TEXT, FOUND), Document("calm", "Calm.", ())])
    page.locator("#confidence").fill("0.7")
    assert shown(page) == ["Life.Die", "Personnel.End-Position"]
    assert page.locator(".count").all_inner_texts() == ["0", "1", "1"]
    page.get_by_label("Other").uncheck()
    assert shown(page) == ["Life.Die"] and page.locator("article:visible").count() == 1
    page.get_by_role("button", name="None").click()
    assert shown(page) == []
    page.get_by_label("Life.Die").check()
    assert shown(page) == ["Life.Die"]


def test_users_text_stays_text(page):
    document = Document(HOSTILE, HOSTILE, (Nugget(0, 20, HOSTILE[:20], HOSTILE),), {HOSTILE: HOSTILE})
    for load in (lambda: show(page, [document]), lambda: page.set_content(document._repr_html_())):
        load()
        assert page.locator("img").count() == 0
        assert page.locator("h2").inner_text() == HOSTILE and shown(page) == [HOSTILE]


def test_a_thousand_documents_on_a_narrow_screen(page):
    corpus = toy_corpus(1000)
    page.set_viewport_size({"width": 360, "height": 700})
    show(page, corpus)
    page.get_by_text("Filters and counts").click()
    page.get_by_label("Actual").uncheck()
    left = sum(nugget.realis != "Actual" for document in corpus for nugget in document.nuggets)
    assert f"showing {left:,} in" in page.locator("#summary").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_gold_against_system(page, run):
    write([Document("a", TEXT, FOUND)], "gold.jsonl")
    system = (FOUND[1], replace(FOUND[2], realis=Realis.ACTUAL), Nugget(13, 17, "will", "Justice.Sue"))
    write([Document("a", TEXT, system)], "system.tbf")
    assert run("score", "gold.jsonl", "system.tbf", "--html", "page.html").code == 0
    page.goto(Path("page.html").resolve().as_uri())
    assert shown(page, "verdict") == ["correct", "miss", "false alarm", "wrong realis", "wrong realis"]
    assert page.locator(".choice b").all_inner_texts() == ["1", "1", "1", "1"]
    page.get_by_label("correct").uncheck()
    assert "correct" not in shown(page, "verdict")


def test_the_services_page(page, service):
    text = f"\n😀. The mayor married in the spring.\n\n{HOSTILE}"
    page.goto(service)
    page.get_by_role("textbox").fill(text)
    page.get_by_role("button", name="Find events").click()
    assert page.locator("mark").first.inner_text() == "married"
    assert page.get_by_role("textbox").input_value() == text and page.locator("img").count() == 0
