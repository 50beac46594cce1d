"""Transcriptions with CLEARTEXT tags: validation of the tags, and evaluation against them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from decifra.api.sources import Source, get_source_name, load_document
from decifra.cleartext.document_lines import clip_to_untagged_text, mask_markup, require_body_lines
from decifra.cleartext.evaluation import GoldDocument, MetricCounts, compute_metrics
from decifra.cleartext.methods import DEFAULT_METHOD, resolve_method_name, run_method
from decifra.cleartext.tag_validation import TagIssue, find_missing_tags, find_wrong_languages
from decifra.documents import Document, get_sign_character


@dataclass(frozen=True)
class TagCheck:
    """The result of `check_tags` for one file."""

    file: str
    doubts: list[TagIssue]  # in the order of the file

    def to_json(self) -> dict[str, Any]:
        """Return the object that `decifra detect --check --json` prints."""
        return {"file": self.file, "doubts": [issue._asdict() for issue in self.doubts]}


@dataclass(frozen=True)
class Evaluation:
    """The metrics of one method: in total, by the cipher's symbol set, and by language."""

    method: str
    total: MetricCounts = field(default_factory=MetricCounts)
    by_symbols: dict[str, MetricCounts] = field(default_factory=lambda: defaultdict(MetricCounts))
    by_language: dict[str, MetricCounts] = field(default_factory=lambda: defaultdict(MetricCounts))

    def add_document(self, gold: GoldDocument) -> None:
        """Run the method on `gold`, and add its counts."""
        counts = compute_metrics(gold, run_method(self.method, gold.lines))
        self.total.add_counts(counts)
        self.by_symbols[gold.symbol_set].add_counts(counts)
        self.by_language[gold.language or "none"].add_counts(counts)

    def to_json(self) -> dict[str, Any]:
        """Return the object that `decifra evaluate --json` prints."""
        groups = {"by_symbols": self.by_symbols, "by_language": self.by_language}
        return {"method": self.method, "total": self.total.to_json()} | {
            name: {key: group[key].to_json() for key in sorted(group)}
            for name, group in groups.items()
        }


def check_tags(
    source: Source, *, language: str | None = None, encoding: str | None = None
) -> TagCheck:
    """Return the likely missing tags and wrong languages of `source`.

    Cleartext is detected as if the text had no tags. `language` is a hint, as in `detect`.
    """
    lines = require_body_lines(load_document(source, encoding))
    texts, tags_by_line = zip(*map(mask_markup, lines), strict=True)
    output = run_method(DEFAULT_METHOD, texts, language)
    issues: list[TagIssue] = []
    for line, tags, spans in zip(lines, tags_by_line, output.lines, strict=True):
        issues += find_missing_tags(line.number, line.text, clip_to_untagged_text(line, spans))
        issues += find_wrong_languages(line.number, line.text, tags, spans)
    issues.sort(key=lambda issue: (issue.line, issue.start))
    return TagCheck(get_source_name(source), issues)


def evaluate(
    sources: Iterable[Source],
    *,
    method: str = DEFAULT_METHOD,
    joined: bool = False,
    encoding: str | None = None,
) -> Evaluation:
    """Evaluate `method` against the tags of `sources`.

    `joined` first removes the spaces within codes, as the paper does.
    """
    evaluation = Evaluation(resolve_method_name(method))
    for source in sources:
        evaluation.add_document(extract_gold_document(load_document(source, encoding), joined))
    return evaluation


def extract_gold_document(document: Document, joined: bool = False) -> GoldDocument:
    """Return the text of `document` without markup, and the spans that its tags marked.

    `joined` removes the spaces within codes. Lines that become empty are dropped.
    """
    texts, spans_by_line = [], []
    for line in require_body_lines(document):
        masked_text, tags = mask_markup(line)
        text, spans, offset = "", [], 0
        for tag in (*tags, None):
            ciphertext = masked_text[offset : tag.start if tag else None].strip()
            text += " " * bool(text and ciphertext)
            text += _join_codes(ciphertext) if joined else ciphertext
            if tag and (content := masked_text[tag.start : tag.end].strip()):
                text += " " * bool(text) + content
                spans.append(tag._replace(start=len(text) - len(content), end=len(text)))
            offset = tag.end if tag else offset
        if text:
            texts.append(text)
            spans_by_line.append(spans)
    return GoldDocument(document.name, texts, spans_by_line)


def _join_codes(ciphertext: str) -> str:
    """Return `ciphertext` without `?`, alternative readings and single spaces.

    Sign names become their characters, and two spaces or more become one.
    """
    ciphertext = re.sub(r"/[^\s/?]+\?|\?", "", ciphertext)
    ciphertext = re.sub(r"[A-Za-z]{2,}", lambda match: get_sign_character(match[0]), ciphertext)
    return " ".join(code.replace(" ", "") for code in re.split(r"\s{2,}", ciphertext)).strip()
