import pytest

from eventnugget.text.segmentation import sentences, words


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Peña left the U.S. on Monday. ", "He is ill."],
        ["La Dra. Vega volvió de EE. UU. el martes. ", "¿Quién la acusó? ", "¡Nadie lo sabe!"],
        ["LA DRA. VEGA LLEGO AYER. ", "El Tte. Ruiz la acuso en EE. UU. ", "Mr. Lee left at 5 p. m. on Monday."],
        ["Gómez y Cía. cerró en Cd. Juárez. ", "Dijo que no. ", "Murió en el mar. ", "He left on Mar. 3."],
        ["警方逮捕三人\n", "据报道\uff0c在U.S.工作的三人昨天\n被警方在家中\n逮捕。"],
        [
            "他说“我不走。”",
            "罚款\uff12\uff0e\uff15万元\uff01",
            "真的吗\uff1f",
            "是的。",
            "3月5日开庭。",
            "iPhone被盗。",
        ],
    ],
)
def test_sentences_follow_the_language(expected):
    text = "".join(expected)
    assert [text[start:end] for start, end in sentences(text)] == expected


def test_words_are_apart_from_punctuation_and_a_chinese_character_is_a_word():
    text = "¿Murió? \uff11\uff12人被捕。"
    assert [text[start:end] for start, end in words(text)] == ["¿", "Murió", "?", "\uff11\uff12", *"人被捕。"]
