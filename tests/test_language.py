import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventnugget.text.language import corpus_language, identify

TEXTS = {
    "en": [
        "Miners end strike",
        "MINERS END STRIKE",
        "Andrés Manuel López Obrador meets Juan Guaidó",
        "Felipe González Leaves Hospital",
        "Flood hits San José de las Matas",
        "Partido Popular sues El País",
        "Los Angeles Dodgers fire Miguel Rojas",
        "CEO quits Intel",
        "Almunia sale plan",
        "Xi Jinping (习近平) Meets Putin",
        "Li Qiang (李强) visits Berlin",
    ],
    "es": [
        "Liberan a rehenes",
        "CONDENAN AL EXMINISTRO",
        "Murio joven futbolista",
        "¿Quién ganó ayer?",
        "Rusia bombardea Kiev",
        "Rusia invade Ucrania",
        "Destituyen a fiscal",
        "Microsoft compra Activision",
        "El presidente de la Xunta anuncia su dimisión en Santiago",
        "La Generalitat convoca elecciones para mayo",
    ],
    "zh": [
        "工厂起火",
        "總統宣佈辭職",
        "Tesla裁员",
        "Microsoft 收购 Activision Blizzard",
        "Intel CEO Pat Gelsinger辞职",
        "歌手宇多田ヒカル宣布结婚",
        "日本首相访问东京",
    ],
    "ja": ["工場で火事", "大統領が辞任", "駅前爆発", "大阪市内で住宅火災"],
    "pt": ["Homem morre em acidente", "O prefeito foi preso na manhã de ontem."],
    "ca": ["El president de la Generalitat va anunciar ahir la seva dimissió."],
    "gl": ["Dous homes morreron nun accidente de tráfico na estrada de Lugo."],
    "fr": ["Deux soldats tués", "Le président a quitté le pays hier soir."],
    "de": ["Zwei Soldaten getötet", "DER KANZLER IST ZURÜCKGETRETEN"],
    "ru": ["Пожар уничтожил склад Toyota"],
    "ko": ["공장에서 화재 발생"],
    None: ["", "2026-03-01 12:30", "?!", "😀", "Angela Merkel", "xq zzv", "\ud800\0"],
}


@pytest.mark.parametrize(("language", "text"), [(code, text) for code, texts in TEXTS.items() for text in texts])
def test_a_headline_is_enough(language, text):
    assert identify(text) == language


def test_a_long_text_counts_as_its_main_language():
    assert identify("The court met today. " * 100 + "Los jueces condenaron ayer a tres hombres. " * 500) == "es"


@given(st.text(st.characters(exclude_categories=())))
def test_any_text_gets_a_code_or_none(text):
    assert (identify(text) or "none").isalpha()


def test_a_corpus_has_a_language_only_if_nearly_all_of_it_does():
    assert corpus_language([*TEXTS["es"] * 2, "Miners end strike", "123"]) == "es"
    assert corpus_language(TEXTS["es"] + TEXTS["en"]) is None


def test_plain_text_in_our_three_languages_loads_no_identifier():
    texts = ["Police arrested the driver.", "La policía detuvo al conductor durante la madrugada.", "警方逮捕司机"]
    program = (
        f"import sys; from eventnugget.text.language import identify; "
        f"print(*map(identify, {texts!a}), 'fasttext' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["en", "es", "zh", "False"]
