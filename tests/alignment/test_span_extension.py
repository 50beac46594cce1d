import pytest

from decifra import parse_document
from decifra.alignment.plaintext import AlignedSpan
from decifra.alignment.span_extension import extend_spans
from decifra.documents import cut


@pytest.mark.parametrize(("start", "end"), [(0, 2), (2, 4)])
def test_extend_spans_adds_letters_that_are_always_unaligned_beside_a_code(start, end):
    tokens = cut(parse_document("10 99 10 99 10"), "space").tokens
    bounds = [(0, 1), (1 + start, 1 + end), (5, 6), (6 + start, 6 + end), (10, 11)]
    spans = [AlignedSpan(*pair, 1.0) for pair in bounds]
    extend_spans(tokens, spans, "aportapurta")
    assert [span[:2] for span in spans] == [(0, 1), (1, 5), (5, 6), (6, 10), (10, 11)]
