# ruff: noqa: RUF001
"""How each language speaks of dates. To add a language, add an entry to `LANGUAGES`.

A time phrase and its surroundings are matched in lower case, in Unicode's NFKC form and without Spanish accents.
The signs of tense are looked for in the text as it is.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Meaning = Mapping[str, int]
"""Values for the fields of `phrases.Phrase`."""


@dataclass(frozen=True, eq=False)
class Language:
    months: Sequence[str]
    weekdays: Sequence[str]
    """Monday comes first."""
    numbers: Mapping[str, int]
    words: Mapping[str, Meaning]
    """The other parts of a time phrase. `NUMBER` stands for one or two digits, or a word of `numbers`.

    A group named after a field gives its value, and a group named `count` multiplies the meaning.
    A phrase with any part that is not listed gets no date, which is how ranges and "two days later" stay empty.
    """
    not_a_date: str
    """Surroundings that make a date, between ⟦ and ⟧, a limit or tie it to another event."""
    topical: str
    """Words beside the weekdays that show a text to be about its own time, and so no history."""
    future: str
    """A sign that the clause is about the future."""
    past: str
    """A sign that the clause is about the past, be it alleged or denied."""
    undecided: str
    """A sign that the clause could be about either."""
    past_verb: str
    """A verb in the past tense, which says less, as it may be about something else in the sentence."""


def _numbered(words: str) -> dict[str, int]:
    return {word: number for number, word in enumerate(words.split(), 1)}


def _distances(units: Mapping[str, str], patterns: Mapping[str, int]) -> dict[str, Meaning]:
    """Put each unit in the place of `UNIT` in each pattern, which then means so many units from the article's date."""
    return {
        pattern.replace("UNIT", unit): {field: steps}
        for field, unit in units.items()
        for pattern, steps in patterns.items()
    }


DIGITS: Mapping[str, Meaning] = {
    r"[\s,()]+|[.;:。]$": {},
    r"(?P<year>1\d{3}|2[01]\d\d|[1-9]\d\d)(?!\d)": {},
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)": {},
    # With the year last, only a number above 12 shows which one is the day.
    r"(?P<day>1[3-9]|[23]\d)[-/.](?P<month>\d\d?)[-/.](?P<year>\d{4})": {},
    r"(?P<month>\d\d?)[-/.](?P<day>1[3-9]|[23]\d)[-/.](?P<year>\d{4})": {},
    r"\d\d?[:.]\d\d(:\d\d)?(?!\d)": {},
}
"""The parts of a phrase that are the same in every language."""

_ZONE = r"(utc|gmt|[ecmp][sd]?t|[bij]st|[cew]es?t|a[ecw][sd]t|([a-z]+ )?(mean |summer |standard )?time|hours|hrs)\b"
_PART_OF_DAY = r"(morning|afternoon|evening)"
_ROUGHLY = r"(about|around|approximately|roughly|nearly|almost|just|only|some)"

ENGLISH = Language(
    months=(
        *(r"jan(uary|\.)?", r"feb(ruary|\.)?", r"mar(ch|\.)?", r"apr(il|\.)?", "may", r"jun[e.]?", r"jul[y.]?"),
        *(r"aug(ust|\.)?", r"sep(tember|t?\.?)", r"oct(ober|\.)?", r"nov(ember|\.)?", r"dec(ember|\.)?"),
    ),
    weekdays=("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"),
    numbers={
        **_numbered("one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"),
        **{"a": 1, "twenty": 20, "thirty": 30},
    },
    words={
        r"(?P<day>\d\d?)(st|nd|rd|th)?(?!\d)": {},
        rf"today|tonight|this {_PART_OF_DAY}": {"days": 0},
        r"yesterday|last (night|evening)": {"days": -1},
        r"day before yesterday": {"days": -2},
        r"tomorrow": {"days": 1},
        r"day after tomorrow": {"days": 2},
        **_distances(
            {"days": "days?", "weeks": "weeks?", "months": "months?", "years": "years?"},
            {rf"({_ROUGHLY} )?(?P<count>NUMBER) UNIT ago": -1, r"(?P<count>NUMBER) UNIT from now": 1},
        ),
        **_distances(
            {"weeks": "week", "months": "month", "years": "year"},
            {r"last UNIT\b(?!-end)": -1, r"this UNIT\b(?!-end)": 0, r"next UNIT\b(?!-end)": 1},
        ),
        r"last|this past": {"side": -1},
        r"next|(this )?coming": {"side": 1},
        r"this": {"this": 1},
        r"week-?end": {"weekend": 1},
        r"christmas day": {"month": 12, "day": 25},
        r"new year['’]s day": {"month": 1, "day": 1},
        r"(spring|summer|autumn|fall|(first|second|third|fourth) (half|quarter))( of)? (?P<year>\d{4})": {},
        r"on|in|of|the|at|very|early|earlier|late|mid(dle|-)?|beginning|start|end|['’]s": {},
        r"later (?=to|this|on|in)|(year|ad) (?=\d)": {},
        rf"{_PART_OF_DAY}|(over)?night|(morning )?hours of|local time": {},
        r"((shortly|just) (before|after) |around |about )?(noon|midday|midnight|dawn|dusk)": {},
        rf"((at )?({_ROUGHLY}|(shortly|just) (before|after)) |at )?"
        rf"(\d\d?([:.]\d\d)? ?([ap]\.?m\b\.?|o['’]clock)|\d\d?[:.]\d\d|\d{{4}}(?= ?\(?{_ZONE}))"
        rf"( ?\(?{_ZONE}){{0,2}}": {},
        r"at ([01]\d|2[0-3])[0-5]\d(?!\d)": {},
    },
    not_a_date=(
        r"\b(before|after|since|until|till|by|between|through|every|each|same|following|previous) "
        r"⟦[^⟧]*⟧(?!['’]s)(?<!['’]s⟧)"
        r"|\b(?<!said )(?<!says )that ⟦(?!last|this|next|to|yester|\d)"
        r"|\bthe (⟦(last|next) |(last|next) ⟦)"
        r"|\d⟧(–| (to|until|through) )\d|\d(–| (to|through) )⟦\d"
        r"|\bat ⟦\d{3,4}⟧|\d⟧ b\.?c\.?e?\b"
        r"|⟧ (of )?(that|the (same|following|previous|next)) (year|month|week)"
    ),
    topical=r"\b(today|tonight|yesterday|tomorrow|(this|last|next) (week|month|year))\b",
    future=(
        r"\b(will|shall|would|won['’]t)( not)?( be)?\b|['’]ll\b"
        r"|\b(is|are|am) to( be)?\b|\b(expected|anticipated|scheduled|slated|set|planned|postponed) (to|for|until)\b"
        r"|\b(due|going|likely|plan\w*|intend\w*|threaten\w*|vow\w*|promis\w*|agree\w*|hop\w+|prepar\w+) to\b"
        r"|\b(ahead of|upcoming|forthcoming|planned|scheduled|(might|could|should|must)(?! (not )?have))\b"
    ),
    past=(
        r"\b(was|were|had|did)(n['’]t)?\b|\b(may|might|could|would|should|must|to)( not)? have\b"
        r"|\b(alleg\w+|reportedly|accus(e[ds]?|ing)|suspected|suspicion|charged with|convicted of|den(y|ies|ied))\b"
        r"|\b((tried|attempted|failed|refused) to|foiled)\b"
    ),
    undecided=r"\b(was|were|had been) (\w+ly )?(due|to|going|meant|expected|scheduled|set|planned)\b( to| for)?",
    past_verb=r"\b(\w{2,}[^e\W]ed|shot|met|fled|left|sold|bought|paid|stole|took|went|came|struck|held|beat|made)\b",
)

SPANISH = Language(
    months=(
        *(r"ene(ro|\.)?", r"feb(rero|\.)?", r"mar(zo|\.)?", r"abr(il|\.)?", r"may[o.]?", r"jun(io|\.)?"),
        *(r"jul(io|\.)?", r"ago(sto|\.)?", r"sep?tiembre|sept?\.?", r"oct(ubre|\.)?", r"nov(iembre|\.)?"),
        r"dic(iembre|\.)?",
    ),
    weekdays=("lunes", "martes", "mi[eé]rcoles", "jueves", "viernes", "s[aá]bado", "domingo"),
    numbers={
        **_numbered(
            "uno dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince dieciseis diecisiete "
            "dieciocho diecinueve veinte veintiuno veintidos veintitres veinticuatro veinticinco veintiseis "
            "veintisiete veintiocho veintinueve treinta"
        ),
        **{"un": 1, "una": 1, "primero": 1, "treinta y uno": 31},
    },
    words={
        r"(?P<day>NUMBER)(\.?[o°]|e?ro)?": {},
        r"dia (?P<day>NUMBER)": {"day_stands_alone": 1},
        r"hoy|esta (manana|tarde|noche|madrugada)": {"days": 0},
        r"ayer|anoche|pasada noche": {"days": -1},
        r"anteayer|antier|anteanoche|antes de ayer": {"days": -2},
        r"manana": {"days": 1},
        r"pasado manana": {"days": 2},
        **_distances(
            {"days": "dias?", "weeks": "semanas?", "months": "mes(es)?", "years": "anos?"},
            {
                r"hace (unos |unas |casi |apenas |solo )?(?P<count>NUMBER) UNIT": -1,
                r"dentro de (?P<count>NUMBER) UNIT": 1,
            },
        ),
        **_distances(
            {"weeks": "semana", "months": "mes(?! de)", "years": "ano"},
            {
                r"pasad[oa] UNIT|UNIT pasad[oa]": -1,
                r"(est[ea]( mism[oa])?|presente) UNIT": 0,
                r"proxim[oa] UNIT|UNIT (proxim[oa]|que viene|entrante)": 1,
            },
        ),
        "pasado|ultimo(?! dia)": {"side": -1},
        r"proximo|que viene|venidero": {"side": 1},
        r"este": {"this": 1},
        r"fin de semana": {"weekend": 1},
        r"(primavera|verano|otono|\w+ (tri|se)mestre) del? (?P<year>\d{4})": {},
        r"el|la|del?|en|al?|por|mismo|mes de|ano (?=\d)|dia de (?=ayer|hoy|manana)": {},
        r"principios|primeros|inicios|comienzos|mediados|final(es)?|fines": {},
        r"la manana|manana del? |tarde|noche|madrugada|mediodia|medianoche|(primer|ultim)as? horas?": {},
        r"(las? (NUMBER)([:.,]\d\d)?|\d\d?[:.]\d\d)( horas)?( hora local| gmt)?": {},
    },
    not_a_date=(
        r"\b(desde|hasta|entre|cada|ese|aquel|(antes|despues|a partir) del?) (el |la )?⟦"
        r"|\b(la|esta|esa|aquella|una) ⟦manana⟧|⟦una manana"
        r"|⟧ (siguiente|anterior|de ese|de aquel|a\. ?c\b)"
    ),
    topical=r"\b(hoy|ayer|anoche|(este|pasado|próximo) (mes|año)|el (pasado|próximo) \d|esta semana)",
    future=(
        r"\b(?!(?-i:Irán|IRÁN)\b|teherán)\w*(ar|er|ir|dr|br|querr)(án?|emos)\b"
        r"|\b(van? a|previst[oa]s?|programad[oa]s?|convocad[oa]s?|prevé|planean?)\b"
    ),
    past=(
        r"\b(fue|fueron|hab(ía|ría)n?|haber|presunt\w+|supuest\w+|acusad\w+ de|acusan?|niegan?)\b"
        r"|\b((acus|neg|intent)(ó|aron)|han? (negado|intentado)|no han? \w+[ai]do)\b"
    ),
    undecided=r"\b(estaban? (previst|programad)\w+|iban? a|(?!habría)\w+(ar|er|ir|dr)ían?)\b",
    past_verb=r"\b\w+(ó|aron|ieron)\b",
)

_CHINESE_DIGITS = "一二三四五六七八九"
_WEEK = r"[个個]?(星期|周|週|礼拜|禮拜)"

CHINESE = Language(
    months=(),
    weekdays=tuple(f"{_WEEK}{day}" for day in (*_CHINESE_DIGITS[:6], "[日天]")),
    numbers={
        **{
            tens + ones: 10 * ten + one
            for ten, tens in enumerate(["", "十", "二十", "三十"])
            for one, ones in enumerate(["", *_CHINESE_DIGITS])
            if ten or one
        },
        **{"两": 2, "兩": 2},
    },
    words={
        # In Taiwan, a year of three digits counts from 1912.
        rf"(公元|(?!\d{{3}}\D))(?P<year>[\d〇零{_CHINESE_DIGITS}]{{4}}|\d{{3}}) ?年": {},
        r"(?P<month>NUMBER) ?月[份间間]?": {},
        r"(?P<day>NUMBER) ?[日号號]": {"day_stands_alone": 1},
        **_distances(
            {"days": r"((\(\d\d?\))?[天日晨夜]|[早晚]上?)"},
            {"大前UNIT": -3, "前UNIT": -2, "昨UNIT": -1, "今UNIT": 0, "明UNIT": 1, "[后後]UNIT": 2},
        ),
        **_distances({"years": "年"}, {"前UNIT": -2, "去UNIT": -1, "[今本]UNIT": 0, "明UNIT": 1}),
        # The word for "week" is left for the next part, since it also starts the name of a weekday.
        **_distances(
            {"weeks": f"(?={_WEEK})", "months": "[个個]?月"},
            {"上上UNIT": -2, "上UNIT": -1, "[本这這]UNIT": 0, "下UNIT": 1, "下下UNIT": 2},
        ),
        _WEEK: {},
        **_distances(
            {"days": "天", "weeks": _WEEK, "months": "[个個]月", "years": "年"}, {"(?P<count>NUMBER)UNIT[以之]?前": -1}
        ),
        rf"{_WEEK}末": {"weekend": 1},
        r"[春夏秋][天季]?|[上下]半年|第?.季度|[年月]?[初底末中]|[上中下]旬": {},
        r"[早晚]些[时時]候|稍早|([当當本]地|北京|[台臺][北湾灣]|香港|美[东東西])[时時][间間]|[在于於的]": {},
        r"凌晨|清晨|早[上晨]?|[上中下]午|傍晚|晚[上间間]?|深夜|午夜|夜[里间間晚]?": {},
        r"(NUMBER)[点點时時]((NUMBER)分?|半)?(左右|[许許]|多)?": {},
    },
    not_a_date=(
        r"(自|从|從|截至|直到|每|同年|[当當次翌]年|[公西]元前|[农農阴陰][历曆])⟦"
        r"|⟧([以之][来來前后後]|起(?![诉訴火飞飛义義])|至(?!少))"
    ),
    topical=r"[今昨明][天日]|[今去明]年|本月",
    # 将 also marks an object, as in 将其抓获. That is the likelier sense in a clause that is already about the past.
    future=r"[将將](?![军軍领領近其他她之伤傷])|[拟擬]|[计計][划劃]|[预預][计計定]|定[于於]|[准準][备備]|打算",
    past=r"(涉嫌|被[控指]|指控|曾|[试試企][图圖])(\w{0,30}[将將](?![于於在被面]))?|已|否[认認]|未(?![来來成])|[没沒]有",
    undecided=r"原(定|[计計][划劃])[于於]?",
    past_verb=r"了",
)

LANGUAGES = (ENGLISH, SPANISH, CHINESE)
