from decifra.cleartext.evaluation import GoldDocument, compute_metrics
from decifra.cleartext.spans import CleartextSpan, TaggerOutput


def test_compute_metrics_scores_a_partial_detection():
    lines = ["ab cd 12", "34 56", "ef 78"]
    gold = GoldDocument("", lines, [[CleartextSpan(0, 5, "it")], [], [CleartextSpan(0, 2, "it")]])
    counts = compute_metrics(gold, TaggerOutput([[CleartextSpan(0, 2, "it")], [], []], "it"))
    assert {metric: round(value) for metric, value in counts.to_json().items()} == {
        "documents": 1,
        "total_line_match": 33,
        "partial_line_match": 50,
        "accuracy": 71,
        "precision": 100,
        "recall": 33,
        "f1": 50,
        "line_language": 50,
        "span_language": 50,
        "document_language": 100,
    }
    assert gold.symbol_set == "digits"


def compute_line_language(text, tags, spans):
    gold = GoldDocument("", [text], [[CleartextSpan(*tag) for tag in tags]])
    output = TaggerOutput([[CleartextSpan(*span) for span in spans]], None)
    return compute_metrics(gold, output)["line_language"]


def test_line_language_counts_every_gold_tag_of_a_line():
    text = "della 11 et 22 ad 33 in"
    tags = [(0, 5, "it"), (9, 11, "la"), (15, 17, "la"), (21, 23, "la")]
    assert compute_line_language(text, tags, [(0, 5, "it")]) == 25
    assert compute_line_language(text, tags, [(0, 5, "la")]) == 75
    assert compute_line_language(text, tags, tags) == 100
    assert compute_line_language(text, tags, []) == 0


def test_line_language_counts_a_tagged_year_but_no_tag_without_a_language():
    assert compute_line_language("1632", [(0, 4, "it")], []) == 0
    assert compute_line_language("della", [(0, 5, None)], [(0, 5, "it")]) is None
