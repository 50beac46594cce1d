from dataclasses import dataclass, replace
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import decifra
from decifra.api.results import DisplayableDecipherment
from decifra.cli import app
from decifra.decoding.results import TokenValue
from decifra.documents import cut, parse_document
from decifra.reports.interlinear import MAX_NOTEBOOK_TOKENS, iter_rows

LETTER_PATH = Path(__file__).parents[2] / "examples" / "letter.txt"


@dataclass(frozen=True)
class StubSolution(DisplayableDecipherment):
    verdict: str = "solved"


def create_result(source, value="q", confidence=1.0, file="letter"):
    """Return a result in which every token of `source` has `value` and `confidence`."""
    ciphertext = cut(parse_document(source), "space")
    tokens = [TokenValue(token.symbol, value, confidence) for token in ciphertext.tokens]
    return StubSolution(file, tokens, "en", ciphertext, [False] * len(tokens))


def test_notebook_view_shows_symbol_over_value_with_confidence_level():
    html = create_result("12 <CLEARTEXT IT Roma> 34", confidence=0.6)._repr_html_()
    first_cell = '"token-cell low-confidence"><b>12</b><i>q</i>'
    assert html.index(first_cell) < html.index("Roma") < html.index("<b>34")


def test_notebook_view_truncates_long_text():
    html = create_result("12 34 " * MAX_NOTEBOOK_TOKENS)._repr_html_()
    assert html.count("<b>") == MAX_NOTEBOOK_TOKENS
    assert "and 3,000 more tokens" in html


def test_unsolved_result_shows_no_values():
    result = replace(create_result("12 34", value="zzz"), verdict="unsolved")
    for html in (result._repr_html_(), decifra.html_report(result)):
        assert "Unsolved" in html
        assert "zzz" not in html


def test_user_text_is_escaped():
    result = create_result("12 <u> 34 12 34", value="<script>", file="</title><u>\u202e")
    for html in (
        result._repr_html_(),
        decifra.html_report(result),
        decifra.html_report([result, result]),
    ):
        assert "&lt;script&gt;" in html
        assert not any(unescaped in html for unescaped in ("<u>", "<script", "\u202e"))


@given(st.lists(st.sampled_from(["12 ", "7 ", "\n", "<CLEARTEXT IT di> ", "34 " * 210])))
def test_rows_contain_each_token_once_and_in_order(fragments):
    ciphertext = cut(parse_document("".join(["56 ", *fragments])), "space")
    items = (item for _, row in iter_rows(ciphertext) for item in row)
    token_indices = [index for item in items if isinstance(item, range) for index in item]
    assert token_indices == list(range(len(ciphertext.tokens)))


def test_solve_command_writes_report_when_another_file_fails(tmp_path):
    report_path = tmp_path / "report.html"
    arguments = ["solve", str(tmp_path / "absent.txt"), str(LETTER_PATH), "--language", "en"]
    assert CliRunner().invoke(app, [*arguments, "--html", str(report_path)]).exit_code == 1
    assert "came to this town" in report_path.read_text(encoding="utf-8")
    rejected_run = CliRunner().invoke(app, ["solve", str(report_path), "--html", str(report_path)])
    assert "also an input" in str(rejected_run.exception)
