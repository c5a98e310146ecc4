import csv
import datetime
import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import texts

from eventnugget import Document, InputError, Nugget, write
from eventnugget.document import Argument, Markup, Realis, Referent
from eventnugget.formats.tables.incidents import incidents

pytestmark = pytest.mark.usefixtures("run")

WEDNESDAY = datetime.date(2024, 3, 6)


def at(text, words):
    """The span of these words. With "#2" after them, it is their second place in the text."""
    words, _, nth = words.partition("#")
    return [*list(re.finditer(re.escape(words), text))[int(nth or 1) - 1].span(), words]


def nugget(text, trigger, type="Life.Die", event="e1", realis="Actual", score=None, **roles):
    """Each role has one filler or a list. "he>Lee" is a pronoun with its referent."""
    arguments = []
    for role, fillers in roles.items():
        for filler in [fillers] if isinstance(fillers, str) else fillers:
            words, _, referent = filler.partition(">")
            arguments.append(
                Argument(role, *at(text, words), refers_to=(referent and Referent(*at(text, referent))) or None)
            )
    return Nugget(*at(text, trigger), type, realis and Realis(realis), score, event=event, arguments=tuple(arguments))


def table(documents, **options):
    write(documents, "out.csv", **options)
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def date_of(sentence, realis="Actual", article=WEDNESDAY):
    """The date of a sentence with its trigger in <> and its time in []."""
    trigger, time = re.search("<(.*)>", sentence)[1], re.search(r"\[(.*)\]", sentence)[1]
    text = re.sub(r"[<>\[\]]", "", sentence)
    document = Document("d", text, (nugget(text, trigger, realis=realis, Time=time),))
    return incidents(document, date=article)[0].event_date


def dated(*values, field="day"):
    text = "She died yesterday."
    return [Document(str(n), text, (nugget(text, "died", Time="yesterday"),), {field: v}) for n, v in enumerate(values)]


STORY = (
    "A bombing planned for Sunday was put off. On Monday rebels bombed a market in Kano with a truck. "
    "The blast killed seven. Seven people died, and they were buried."
)
BOMBING = Document(
    "d1",
    STORY,
    (
        nugget(STORY, "bombing", "Conflict.Attack", realis="Other", score=0.99, Time="Sunday"),
        nugget(
            STORY,
            "bombed",
            "Conflict.Attack",
            score=0.9,
            Attacker="rebels",
            Place="Kano",
            Time="Monday",
            Instrument="truck",
        ),
        nugget(STORY, "blast", "Conflict.Attack", score=0.8),
        nugget(STORY, "killed", event="e2", score=0.7, Victim="seven", Cause="blast"),
        nugget(STORY, "died", event="e2", score=0.6, Victim="Seven people"),
    ),
    {"published": "2024-03-06", "Who": "our desk"},
    detected_language="en",
)


def test_a_row_for_each_happening():
    attack, deaths, calm = table([BOMBING, Document("d2", "Calm.", ())], per="event", date_field="published")
    assert list(attack.items()) == [
        *{"id": "d1", "event_date": "2024-03-04", "type": "Conflict.Attack", "who": "rebels", "whom": ""}.items(),
        *{"where": "Kano", "when": "Sunday; Monday", "details": "Instrument: truck", "realis": "Actual"}.items(),
        *{"trigger": "bombed", "sentence": "On Monday rebels bombed a market in Kano with a truck."}.items(),
        *{"mentions": "3", "score": "0.99", "realis_score": "", "event": "e1", "linked": "e2"}.items(),
        *{"start": "59", "end": "65", "sentence_start": "42", "foreign_language": ""}.items(),
        *{"detected_language": "en", "published": "2024-03-06", "input_Who": "our desk"}.items(),
    ]
    assert (deaths["whom"], deaths["linked"], deaths["details"]) == ("Seven people", "e1", "Cause: blast")
    assert {name: cell for name, cell in calm.items() if cell} == {"id": "d2"}


def test_a_row_for_each_mention_keeps_the_older_columns_first():
    rows = table([BOMBING])
    assert ",".join(rows[0]) == (
        "id,start,end,trigger,type,realis,score,sentence,foreign_language,who,whom,where,when,details,"
        "event_date,event,linked,realis_score,sentence_start,detected_language,published,input_Who"
    )
    assert [(row["when"], row["linked"]) for row in rows[:3]] == [("Sunday", "e2"), ("Monday", "e2"), ("", "e2")]


def test_parquet_has_the_same_rows_as_csv():
    write([BOMBING], "out.parquet", per="event", date_field="published")
    rows = [
        {k: "" if v is None else str(v) for k, v in row.items()} for row in pq.read_table("out.parquet").to_pylist()
    ]
    assert rows == table([BOMBING], per="event", date_field="published")


def test_a_shared_trigger_links_and_a_nugget_with_no_event_stands_alone():
    text = "They murdered him, and he died, died."
    nuggets = [nugget(text, "murdered", "Conflict.Attack"), nugget(text, "murdered", event="e2")]
    nuggets += [nugget(text, trigger, event=None) for trigger in ("died", "died#2")]
    rows = table([Document("d", text, tuple(nuggets))], per="event")
    assert [(row["event"], row["linked"]) for row in rows] == [("e1", "e2"), ("e2", "e1"), ("", ""), ("", "")]


@pytest.mark.parametrize(
    ("text", "mentions", "whom"),
    [
        ("So Smith died, and he, the mayor, John Smith.", ["Smith", "he", "mayor", "John Smith"], ["John Smith"]),
        ("Okafor died. A man is dead.", ["Okafor", "man"], ["Okafor"]),
        ("Soldiers died. Ann Lee is dead.", ["Soldiers", "Ann Lee"], ["Ann Lee"]),
        ("So he died, the baker.", ["he", "baker"], ["baker"]),
        ("Ann Lee was ill, and she died.", ["she>Ann Lee"], ["Ann Lee"]),
        ("So Lee and a guard died, as Ann Lee did.", [["Lee", "guard"], "Ann Lee"], ["Ann Lee", "guard"]),
        ("So Ann Lee and Bo Lee died, as Lee did.", [["Ann Lee", "Bo Lee"], "Lee#3"], ["Ann Lee", "Bo Lee"]),
        ("So Dr. Lee died, Ann Lee.", ["Dr. Lee", "Ann Lee"], ["Ann Lee"]),
        ("So Mr Lee died, and Mrs Lee.", ["Mr Lee", "Mrs Lee"], ["Mr Lee", "Mrs Lee"]),
        ("So the Prime Minister died, Ann Lee.", ["Prime Minister", "Ann Lee"], ["Ann Lee"]),
        ("So seven died, 7 people.", ["seven", "7 people"], ["7 people"]),
        ("So Guinea and New Guinea died.", [["Guinea", "New Guinea"]], ["Guinea", "New Guinea"]),
        ("So two nurses died, and three cooks.", ["two nurses", "three cooks"], ["two nurses", "three cooks"]),
        ("So 一名男子 died 张伟 他", ["一名男子", "张伟", "他"], ["张伟"]),
        ("So 市长 died 张伟", ["市长", "张伟"], ["张伟"]),
        ("So 中国 died 美国中部", ["中国", "美国中部"], ["中国", "美国中部"]),
        ("So 两名士兵 died \uff12名美国士兵", ["两名士兵", "\uff12名美国士兵"], ["\uff12名美国士兵"]),
        ("So Juan Pérez died, Perez.", ["Juan Pérez", "Perez"], ["Juan Pérez"]),
        ("So tres hombres died, 3 hombres.", ["tres hombres", "3 hombres"], ["tres hombres"]),
        ("So quien died, el alcalde.", ["quien", "alcalde"], ["alcalde"]),
        ("So U.S. troops died, US troops.", ["U.S. troops", "US troops"], ["U.S. troops"]),
    ],
)
def test_each_participant_is_named_once_by_its_best_words(text, mentions, whom):
    nuggets = tuple(nugget(text, "died", Victim=fillers) for fillers in mentions)
    assert list(incidents(Document("d", text, nuggets))[0].whom) == whom


def test_cells_are_cleaned_and_offsets_stay_raw():
    text = "<h1>News</h1><p>Jos&eacute; Ruiz <b>of</b> AT&amp;T didn&rsquo;t re&shy;sign at www.att.com today.</p>"
    found = nugget(text, "re&shy;sign", Person="Jos&eacute; Ruiz")
    (row,) = table([Document("d", text, (found,), markup=Markup.TAGS)])
    assert row["sentence"] == "José Ruiz of AT&T didn\u2019t resign at www.att.com today."
    assert (row["trigger"], row["whom"]) == ("resign", "José Ruiz")
    assert (int(row["start"]), int(row["sentence_start"])) == (found.start, text.index("Jos"))


@given(texts, st.text(" \n.,Aé中😀", max_size=12), st.text(" \n.,Aé中😀", max_size=12))
def test_the_trigger_is_found_in_a_sentence_that_needed_no_cleaning(earlier, before, after):
    text = f"{earlier} &amp; so.\n\nThen {before} perished {after}"
    (incident,) = incidents(Document("d", text, (nugget(text, "perished"),)))
    assert incident.sentence[incident.best.start - incident.sentence_start :].startswith("perished")


def test_pages_are_a_column_only_when_a_document_has_them():
    text = "One died. Two fell."
    paged = Document("p", text, (nugget(text, "died"), nugget(text, "fell")), {"page_starts": [0, 10]})
    rows = table([BOMBING, paged])
    assert [row["page"] for row in rows[-3:]] == ["", "1", "2"]
    assert "page_starts" not in rows[0] and "page" not in table([BOMBING])[0]


@pytest.mark.parametrize(
    ("time", "expected"),
    [
        *{"Monday": "2024-03-04", "Wednesday": "2024-03-06", "late Thursday night": "2024-02-29"}.items(),
        *{"last Wednesday": "2024-02-28", "yesterday": "2024-03-05", "9:30 p.m. EST today": "2024-03-06"}.items(),
        *{"last week": "2024-W09", "Friday last week": "2024-03-01", "last weekend": "2024-W09"}.items(),
        *{"3 May": "2023-05-03", "Feb. 29th": "2024-02-29", "mid-January": "2024-01", "last March": "2023-03"}.items(),
        *{"two days ago": "2024-03-04", "three months ago": "2023-12", "May last year": "2023-05"}.items(),
        *{
            "May 2004": "2004-05",
            "summer of 2004": "2004",
            "2004-05-03": "2004-05-03",
            "25/12/2004": "2004-12-25",
        }.items(),
        *{"EL ANO PASADO": "2023", "año 2000": "2000", "1.º de marzo": "2024-03-01", "昨(5)日": "2024-03-05"}.items(),
        *{"lunes pasado": "2024-03-04", "ayer por la mañana": "2024-03-05", "hace dos años": "2022"}.items(),
        *{"3 de mayo de 2004": "2004-05-03", "pasado día 9": "2024-02-09", "semana pasada": "2024-W09"}.items(),
        *{
            "昨天": "2024-03-05",
            "\uff13月\uff15日": "2024-03-05",
            "上星期三": "2024-02-28",
            "三天前": "2024-03-03",
        }.items(),
        *{"二\u3007\u3007四年五月": "2004-05", "去年十二月二十五日晚上": "2023-12-25", "上个月": "2024-02"}.items(),
        *{"2004.": "2004", "May 3, 2004.": "2004-05-03", "Monday at 1930": "2024-03-04", "公元960年": "0960"}.items(),
        *dict.fromkeys(["at 1400", "a year ago today", "去年今天", "110年3月5日"]).items(),
        *dict.fromkeys(["two days later", "that year", "three weeks", "past week", "3 to 5 May", "2004-05"]).items(),
        *dict.fromkeys(["1990s", "31 February 2004", "3/5/2004", "9 pm", "44 BC", "recently", "Mondays"]).items(),
        *dict.fromkeys(["dos días después", "ese año", "当天", "三天后", "2004年至2006年"]).items(),
    ],
)
def test_time_phrases_of_what_happened(time, expected):
    assert date_of(f"A man <perished> [{time}].") == expected


@pytest.mark.parametrize(
    ("sentence", "realis", "expected"),
    [
        ("They will <meet> on [Monday].", "Other", "2024-03-11"),
        ("They will <meet> on [Monday].", "Actual", "2024-03-11"),
        ("They will\n<meet> on [Monday].", "Actual", "2024-03-11"),
        ("On [3 May] she is to be <tried>.", "Other", "2024-05-03"),
        ("The <summit> opens on [Friday].", "Other", "2024-03-08"),
        ("He will deny that he was <paid> on [Monday].", "Other", "2024-03-04"),
        ("He is accused of <killing> her on [3 May].", "Other", "2023-05-03"),
        ("They did not <meet> on [Monday].", "Other", "2024-03-04"),
        ("They were due to <meet> on [Monday].", "Other", None),
        ("Farmers <sell> here on [Monday].", "Generic", None),
        ("They have <fought> since [2004].", "Actual", None),
        ("They <fought> in the [last week].", "Actual", None),
        ("He fled after [Monday]'s <attack>.", "Actual", "2024-03-04"),
        ("He was born in 1801 and wed in 1830. He <died> on [3 May].", "Actual", None),
        ("He <died> at [1400].", "Actual", None),
        ("He <died> in [323] BC.", "Actual", None),
        ("<Murió> esta [mañana].", "Actual", None),
        ("他于农历[3月5日]<去世>。", "Actual", None),
        ("El rey <viajará> el [lunes].", "Other", "2024-03-11"),
        ("Está acusado de <robar> el [lunes].", "Other", "2024-03-04"),
        ("双方将于[3月9日]<会谈>。", "Other", "2024-03-09"),
        ("他涉嫌在[3月9日]<杀人>。", "Other", "2023-03-09"),
        ("Irán <atacó> el [lunes].", "Actual", "2024-03-04"),
        ("Teherán <ejecutó> el [lunes] a dos presos.", "Actual", "2024-03-04"),
        ("Carlos Durán <mató> el [lunes] a su vecino.", "Actual", "2024-03-04"),
        ("Los reyes <irán> el [lunes] a Lugo.", "Actual", "2024-03-11"),
        ("Lo acusa de <matar> a su mujer el [3 de enero].", "Other", "2024-01-03"),
        ("They accuse him of <killing> her on [3 January].", "Other", "2024-01-03"),
        ("No ha <detenido> a nadie [este lunes].", "Other", "2024-03-04"),
        ("Ha convocado una <huelga> para el [lunes].", "Other", "2024-03-11"),
        ("<Murió> una [mañana].", "Actual", None),
        ("<Murió> [el día de ayer].", "Actual", "2024-03-05"),
        ("警方[3月5日]将其<抓获>。", "Actual", "2024-03-05"),
        ("张某涉嫌于[3月4日]将邻居<杀害>。", "Other", "2024-03-04"),
        ("涉嫌受贿的张某将于[3月9日]<受审>。", "Other", "2024-03-09"),
        ("警方[周一]未<逮捕>任何人。", "Other", "2024-03-04"),
        ("检方[昨天]<起诉>了张某。", "Actual", "2024-03-05"),
        ("[3月5日]至少10人<死亡>。", "Actual", "2024-03-05"),
        ("[3月5日]起<罢工>。", "Actual", None),
    ],
)
def test_the_sentence_says_which_way_to_look(sentence, realis, expected):
    assert date_of(sentence, realis) == expected


def test_with_no_article_date_only_a_year_resolves():
    times = ["3 May 2004", "3 May", "Monday", "yesterday", "last year"]
    assert [date_of(f"He <died> [{time}].", article=None) for time in times] == ["2004-05-03", *[None] * 4]


def test_the_most_exact_date_wins_unless_mentions_disagree():
    text = "He died this week, on Monday or on Tuesday."
    week, monday, tuesday = (nugget(text, "died", Time=time) for time in ("this week", "Monday", "Tuesday"))
    dates = [
        incidents(Document("d", text, pair), date=WEDNESDAY)[0].event_date
        for pair in [(week, monday), (monday, tuesday)]
    ]
    assert dates == ["2024-03-04", None]


def test_an_articles_date_in_any_usual_spelling():
    spellings = [
        *("2024-03-16", "2024/3/16 08:00", "2024-03-16T23:30:00-08:00", "20240316", 20240316, "20240316T010000Z"),
        *("16/03/2024", "3/16/24 5:00 PM", "16.03.2024", "16-Mar-24", "March 16, 2024", "Saturday 16th March 2024"),
        *("Sat, 16 Mar 2024 00:30:00 +0900", "Sat Mar 16 23:00:00 +0000 2024", "Mar. 16, 2024 at 5:00 p.m. ET"),
        *("16 de marzo de 2024", "2024年3月16日 10:00", 1710590400, "1710590400000", 45367, datetime.date(2024, 3, 16)),
        *("202403160930", "16/Mar/2024:09:00:00 +0000", "16MAR2024:09:00:00", "16Mar24", "10:30 16/03/2024"),
        *("10:30, 16 March 2024 (UTC)", "Updated: March 16, 2024", "16 de marzo de 2024 a las 10:30"),
        *("Sat, 16 Mar 2024 09:00:00 GMT+8", "Sat Mar 16 2024 09:00:00 GMT+0100 (Central European Standard Time)"),
        datetime.datetime(2024, 3, 16, 23, tzinfo=datetime.timezone(datetime.timedelta(hours=-8))),
    ]
    rows = table(dated(*spellings), date_field="Day")
    assert [row["day"] for row in rows if row["event_date"] != "2024-03-15"] == []


@pytest.mark.parametrize(("later", "expected"), [("25/02/2024", "2024-04-02"), ("02/25/2024", "2024-03-03")])
def test_a_later_row_settles_whether_the_day_comes_first(later, expected):
    assert table(dated("03/04/2024", later), date_field="day")[0]["event_date"] == expected


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        (dated("01/01/2024", "03/04/2024"), "'03/04/2024' is ambiguous.*no other date"),
        (dated("03/04/2024", "25/02/2024", "02/25/2024"), "ambiguous.*both orders"),
        (dated("Reuters", ""), "'Reuters' is not a date"),
        (dated("2024-03-06", field="days"), "no field 'day'; did you mean 'days'"),
    ],
)
def test_a_date_column_that_cannot_be_used_is_refused(documents, message):
    with pytest.raises(InputError, match=message):
        table(documents, date_field="day")
    assert not Path("out.csv").exists()


def test_a_missing_date_field_stops_a_long_job_early():
    documents = iter([Document("d", "", ())] * 5000)
    with pytest.raises(InputError, match="no field 'day'"):
        table(documents, date_field="day")
    assert len(list(documents)) >= 4000


def test_values_that_are_no_dates_are_counted(caplog):
    rows = table(dated("2024-03-06", "unknown", "", None), date_field="day")
    assert [row["event_date"] for row in rows] == ["2024-03-05", "", "", ""]
    assert re.search("not dates, such as 'unknown'.*: 1", caplog.text)


def test_with_no_date_field_only_a_pages_own_date_is_used():
    export, page = dated("2024-03-06", "2024-03-06", field="date")
    page.extra["title"] = "A death"
    assert [row["event_date"] for row in table([export, page])] == ["", "2024-03-05"]


def test_links_that_would_grow_with_the_square_of_the_nuggets_are_refused():
    nuggets = tuple(nugget("He died.", "died", event=f"e{number}") for number in range(300))
    assert len(incidents(Document("d", "He died.", nuggets[:100]))[0].linked) == 99
    with pytest.raises(InputError, match="over 200 links each"):
        incidents(Document("d", "He died.", nuggets))
