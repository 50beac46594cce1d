import codecs
import random
import re
import subprocess
import sys
import textwrap
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import decifra
from decifra.api.cleartext import set_aside
from decifra.cleartext.filters import may_contain_cleartext
from decifra.documents import cut, parse_document

ITALIAN = "ho ricevuto la vostra lettera del mese passato"
ENGLISH = (
    "the fleet will sail as soon as the wind allows and we hope to have news of the treaty before"
    " the end of the month for the king is much troubled by the delay and has ordered his council"
    " to meet again on the morning after the ambassador returns from the country"
)
SIGN_NAMES = ["three", "cross", "plus", "bar", "x.", "arr", "lam", "star", "gate", "uh", "z", "o.."]


def generate_codes(count=20, seed=0, separator=" "):
    rng = random.Random(seed)
    return separator.join(str(rng.randint(10, 99)) for _ in range(count))


def build_letter(*middle_lines):
    return (
        "\n".join(
            [
                generate_codes(seed=1),
                generate_codes(seed=2),
                *middle_lines,
                generate_codes(seed=3),
                generate_codes(seed=4),
            ]
        )
        + "\n"
    )


def detect_spans(text, **options):
    lines = decifra.detect(parse_document(text), **options).lines
    return [
        (line.text[span.start : span.end], span.language) for line in lines for span in line.spans
    ]


def generate_sign_names():
    rng = random.Random(1)
    return "\n".join(" ".join(rng.choices(SIGN_NAMES, k=15)) for _ in range(12))


def encrypt_aristocrat():
    key = str.maketrans("abcdefghijklmnopqrstuvwxyz", "qwertyuiopasdfghjklzxcvbnm")
    return textwrap.fill(ENGLISH.translate(key), 60)


def test_detect_finds_words_among_codes():
    assert detect_spans(build_letter(f"{generate_codes(5)} {ITALIAN} {generate_codes(4)}")) == [
        (ITALIAN, "it")
    ]


def test_detect_finds_words_joined_to_digits():
    lines = [generate_codes(25, seed, "") for seed in range(5)]
    lines[2] = f"{lines[2][:14]}{ITALIAN}{lines[2][14:30]}"
    assert detect_spans("\n".join(lines)) == [(ITALIAN, "it")]


def test_detect_includes_the_numbers_of_a_date():
    assert detect_spans(build_letter("London, 27th August 1679")) == [
        ("London, 27th August 1679", "en")
    ]


def test_detect_finds_uncertain_and_hyphenated_words():
    lines = [
        f"{generate_codes(8)} nous av?ns re*eu vostre commande-",
        f"ment? {generate_codes(12)}",
    ]
    assert detect_spans(build_letter(*lines)) == [
        ("nous av?ns re*eu vostre commande-", "fr"),
        ("ment?", "fr"),
    ]


def test_detect_splits_a_line_at_a_language_switch():
    german, latin = "wir haben euer schreiben wohl empfangen", "quod omnibus hominibus notum est"
    assert detect_spans(build_letter(f"{german} {latin}")) == [(german, "de"), (latin, "la")]


def test_detect_finds_cleartext_in_a_letter_cipher():
    lines = encrypt_aristocrat().split("\n")
    lines.insert(2, "your most humble and obedient servant")
    assert detect_spans("\n".join(lines)) == [(lines[2], "en")]


def test_detect_handles_pure_ciphertext_pure_cleartext_and_empty_body():
    assert (
        detect_spans(build_letter())
        == detect_spans(encrypt_aristocrat())
        == detect_spans(generate_sign_names())
        == []
    )
    lines = textwrap.wrap(ENGLISH, 60)
    assert detect_spans("\n".join(lines)) == [(line, "en") for line in lines]
    with pytest.raises(decifra.DecifraError, match="no text"):
        detect_spans("#CIPHERTEXT\n#CATALOG NAME: x\n")


def test_detect_gives_a_year_no_language():
    assert not any(language for _, language in detect_spans("1712.\n" + build_letter()))


def test_detect_includes_title_lines_and_excludes_headers():
    result = decifra.detect(parse_document(f"#LANGUAGE: IT\n{ITALIAN}\n\n{build_letter()}"))
    assert [line.number for line in result.lines] == [2, 4, 5, 6, 7]
    assert result.language == "it"


def test_tagged_is_idempotent_and_only_adds_tags():
    text = "#CIPHERTEXT\n" + build_letter(
        f"{generate_codes(5)}  {ITALIAN} {generate_codes(4)} "
    ).replace("\n", "\r\n")
    tagged = decifra.detect(parse_document(text)).tagged()
    assert tagged == text.replace(ITALIAN, f"<CLEARTEXT IT {ITALIAN}>")
    assert decifra.detect(parse_document(tagged)).tagged() == tagged
    assert detect_spans(tagged) == [(ITALIAN, "it")]


FRAGMENTS = [
    "della",
    "lettera",
    "12",
    "7",
    " ",
    " ",
    "\n",
    "?",
    "*",
    ">",
    "<",
    "é",
    "-",
    "☉",
    "\u0301",
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=40), st.sampled_from(["sequence", "model4"]))
def test_removing_added_tags_restores_any_text(fragments, method):
    text = "5" + "".join(fragments)
    result = decifra.detect(parse_document(text), method=method)
    assert re.sub(r"<CLEARTEXT [A-Z]{2} ([^<>]*)>", r"\1", result.tagged()) == text
    for line in result.lines:
        edges = [edge for span in line.spans for edge in span[:2]]
        assert edges == sorted(edges)
        assert all(
            0 <= span.start < span.end <= len(line.text) and span.confidence <= 1
            for span in line.spans
        )


@pytest.mark.parametrize("separator", [" ", ".", ", ", ""])
def test_set_aside_preserves_the_ciphertext_tokens(separator):
    lines = [generate_codes(20, seed, separator) for seed in range(8)]
    text = "\n".join([*lines[:4], ITALIAN, *lines[4:], "Di Roma li 12 di Maggio 1632"])
    marked, notices = set_aside(parse_document(text))
    cipher_only = cut(parse_document("\n".join(lines))).tokens
    assert [token.symbol for token in cut(marked).tokens] == [token.symbol for token in cipher_only]
    assert (marked.languages, marked.year, marked.text) == (["it"], 1632, text)
    assert "cleartext in Italian" in str(notices[0])


def test_set_aside_skips_a_document_whose_cleartext_is_final():
    document = parse_document(build_letter(ITALIAN))
    assert set_aside(document)[1]
    final_document = replace(document, is_cleartext_final=True)
    assert set_aside(final_document) == (final_document, [])
    decoded = decifra.decode(
        final_document, {"vostra": "x", "12": "a"}, language="it", boundary="space"
    )
    assert "vostra" in [token.symbol for token in decoded.tokens]


def test_analyse_excludes_cleartext_from_frequencies():
    cipher_only, mixed = (
        decifra.analyse(parse_document(text)) for text in (build_letter(), build_letter(ITALIAN))
    )
    assert mixed.frequencies == cipher_only.frequencies
    assert "cleartext in Italian" in str(mixed.ciphertext.warnings[0])


def test_set_aside_keeps_cipher_that_looks_like_words():
    text_with_names = build_letter(
        f"{generate_codes(5)} cross {generate_codes(3)} three plus"
        f" {generate_codes(6)} neptune {generate_codes(2)}"
    )
    for text in (
        encrypt_aristocrat(),
        codecs.encode(ENGLISH, "rot13"),
        generate_sign_names(),
        text_with_names,
        ENGLISH,
    ):
        document = parse_document(text)
        assert set_aside(document)[0] is document


def test_set_aside_loads_no_model_for_pure_ciphertext():
    groups = " ".join(textwrap.wrap("".join(encrypt_aristocrat().split()), 5))
    for text in (
        build_letter(),
        generate_codes(200, separator=""),
        generate_sign_names(),
        " ".join(ENGLISH),
        groups,
    ):
        assert not may_contain_cleartext(text)
    script = (
        "import sys; from decifra.api.cleartext import parse_document, set_aside;"
        "set_aside(parse_document('12 34 56 78')); sys.exit('decifra.models' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_check_tags_lists_missing_tags_and_wrong_languages():
    text = build_letter(
        f"<CLEARTEXT FR {ITALIAN}>", f"<CLEARTEXT IT {ITALIAN}>", "con ogni riverenza"
    )
    issues = decifra.check_tags(parse_document(text)).doubts
    assert [(issue.line, issue.kind, issue.language) for issue in issues] == [
        (3, "wrong language", "it"),
        (5, "missing tag", "it"),
    ]


def test_detect_finds_every_repetition_of_a_passage():
    lines = [
        f"{generate_codes(6, seed)} {ITALIAN} {generate_codes(5, -seed)}" for seed in range(1, 200)
    ]
    assert detect_spans("\n".join(lines)) == [(ITALIAN, "it")] * len(lines)
    assert detect_spans(build_letter(ITALIAN) * 50) == [(ITALIAN, "it")] * 50


def test_detect_reports_ranked_languages_for_the_paper_methods_only():
    document = parse_document("83920174650192\n83920174650192 19283746501928 nous avons nicht")
    lines = decifra.detect(document, method="model6").to_json()["lines"]
    assert [line["language_ranking"] for line in lines] == [
        [],
        [{"language": "fr", "votes": 1.0}, {"language": "de", "votes": 0.5}],
    ]
    assert decifra.detect(document).language_rankings is None
