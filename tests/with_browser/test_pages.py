"""The pages in a real browser. Collected only when `--browser PROGRAM` is given."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from toy import toy_corpus

from eventnugget import Argument, Document, Nugget, Realis, Referent, write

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


def show(page, documents, **options):
    write(documents, "report.html", **options)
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
    argument = Argument(HOSTILE, 0, len(HOSTILE), HOSTILE)
    document = Document(
        HOSTILE, HOSTILE, (Nugget(0, 20, HOSTILE[:20], HOSTILE, arguments=(argument,)),), {HOSTILE: HOSTILE}
    )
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
    assert page.locator("#incidents tbody tr").count() == 50
    page.locator("#incidents tbody tr").last.scroll_into_view_if_needed()
    expect(page.locator("#incidents tbody tr")).to_have_count(100)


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


def test_a_wrong_label_is_one_outcome_with_both_labels_under_any_filter(page, run):
    write([Document("a", TEXT, FOUND[1:])], "gold.jsonl")
    system = (replace(FOUND[1], type="Life.Injure", score=0.5), replace(FOUND[2], realis=Realis.ACTUAL))
    write([Document("a", TEXT, system)], "system.jsonl")
    report = json.loads(run("score", "gold.jsonl", "system.jsonl", "--html", "page.html", "--errors", "--json").out)
    page.goto(Path("page.html").resolve().as_uri())

    def counts():
        return page.locator(".choice b").all_inner_texts()

    assert counts() == [str(n) for _, n in sorted(Counter(error["kind"] for error in report["errors"]).items())]
    assert page.locator(".count").all_inner_texts() == ["1", "1", "1"]
    page.get_by_role("button", name="None").click()
    page.get_by_label("Life.Injure").check()
    assert shown(page) == ["Life.Die", "Life.Injure"] and counts() == ["0", "1"]
    assert "showing 1 in 1" in page.locator("#summary").inner_text()
    page.get_by_role("button", name="All").click()
    page.locator("#confidence").fill("0.7")
    page.get_by_label("Actual").uncheck()
    assert shown(page, "realis") == ["Other", "Actual"] and counts() == ["1", "0"]


STORY = "😀 Ada Obi spoke.\r\nPolice arrested her on Monday.\r\nThe arrest in Kano angered José."


def span(word):
    return STORY.index(word), STORY.index(word) + len(word), word


def story(id, published):
    her = Argument("Person", *span("her"), refers_to=Referent(*span("Ada Obi")))
    arguments = (Argument("Agent", *span("Police")), her, Argument("Time", *span("Monday")))
    arrest = Nugget(*span("arrested"), "Justice.Arrest-Jail", Realis.ACTUAL, event="e1", arguments=arguments)
    again = replace(arrest, start=STORY.index("arrest "), end=STORY.index(" in Kano"), text="arrest")
    place = Argument("Place", *span("The arrest in Kano"))
    spoke = Nugget(*span("spoke"), "Contact.Broadcast", Realis.ACTUAL)
    return Document(id, STORY, (arrest, replace(again, arguments=(place,)), spoke), {"published": published})


def marked(page, kind):
    return page.locator(f".chosen.{kind}").all_text_contents()


def test_choosing_an_incident_shows_its_mentions_and_arguments(page):
    show(page, [story(f"a{number}", "2024-05-08") for number in range(12)], date_field="published")
    row = page.locator("#incidents tbody tr", has_text="a11").first
    assert row.locator("td").all_inner_texts()[:5] == [
        "Justice.Arrest-Jail",
        "2024-05-06",
        "arrested",
        "Police",
        "Ada Obi",
    ]
    row.click()
    assert marked(page, "mention") == ["arrested", "arrest"] and marked(page, "referent") == ["Ada Obi"]
    assert marked(page, "argument") == ["Police", "her", "Monday", "The ", "arrest", " in Kano"]
    expect(page.locator("article").last.locator(".chosen.mention").first).to_be_in_viewport()
    expect(row).to_be_in_viewport()
    page.keyboard.press("ArrowDown")
    assert page.locator(".chosen").all_text_contents() == ["spoke"]
    page.locator("article").last.locator("mark").last.click()
    assert marked(page, "mention") == ["arrested", "arrest"]
    assert page.locator(".text").last.text_content() == STORY.replace("\r", "")


def test_the_timeline_places_incidents_by_type_and_date(page):
    dates = ["08/05/2024", "08/05/2024", "15/05/2024", None]
    show(page, [story(f"a{number}", date) for number, date in enumerate(dates)], date_field="published")
    assert [bar.get_attribute("title") for bar in page.locator("#timeline button").all()] == [
        "Justice.Arrest-Jail, 2024-05-06: 2",
        "Justice.Arrest-Jail, 2024-05-13: 1",
        "Contact.Broadcast, 2024-05-08: 2",
        "Contact.Broadcast, 2024-05-15: 1",
    ]
    assert "date: 2." in page.locator("#timeline summary").inner_text()
    page.locator("#timeline button").first.click()
    assert page.locator("#incidents td:last-child").all_inner_texts() == ["a0", "a1"]
    page.get_by_text("Show every date").click()
    assert page.locator("#incidents tbody tr").count() == 8


def test_search_and_the_browsers_find(page):
    show(page, [story("kano-1", None), Document("other", TEXT, FOUND), Document("calm", "Calm.", ())])
    assert page.evaluate("find('Police arrested her on')") and not page.evaluate("find('● Actual 0.90', 0, 0, 1)")
    for query, ids in [
        ("POLICE  arrested her", ["kano-1"]),
        ("jose", ["kano-1"]),
        ("othe", ["other"]),
        ("Life.Die", []),
    ]:
        page.get_by_role("searchbox").fill(query)
        assert page.locator("article:visible h2").all_inner_texts() == ids
        assert set(page.locator("#incidents td:last-child").all_inner_texts()) == set(ids)


def test_a_filtered_report_says_so_and_can_hide_articles_with_no_event(page, run):
    write([Document("a", TEXT, FOUND), Document("calm", "Calm.", ())], "found.jsonl")
    assert run("convert", "found.jsonl", "-o", "report.html", "--types", "Life.Die").code == 0
    page.goto(Path("report.html").resolve().as_uri())
    assert "filtered (types Life.Die)" in page.locator(".notice").inner_text()
    assert page.locator("article:visible").count() == 2
    page.get_by_label("Hide articles with no event").check()
    assert page.locator("article:visible h2").all_inner_texts() == ["a"]
    page.get_by_text("What the types mean").click()
    assert "Roles: Agent, Victim" in page.locator(".glossary").inner_text()


def test_the_services_page(page, service):
    text = f"\n😀. The mayor married in the spring.\n\n{HOSTILE}"
    page.goto(service)
    page.get_by_role("textbox").fill(text)
    page.get_by_role("button", name="Find events").click()
    assert page.locator("mark").first.inner_text() == "married"
    assert page.get_by_role("textbox").input_value() == text and page.locator("img").count() == 0
