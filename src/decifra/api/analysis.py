"""The `analyse` function, which describes a cipher without solving it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from decifra.analysis import Diagnosis, Repeat, classify_cipher, find_repeats
from decifra.analysis.families import Family
from decifra.analysis.family_ranking import rank_families
from decifra.analysis.letter_text import LetterText, select_letter_texts
from decifra.api.cleartext import exclude_cleartext
from decifra.api.sources import Source, get_source_name, load_document
from decifra.documents import Ciphertext
from decifra.documents.segmentation import list_segmentations
lazy from decifra.api.model_weights import weigh_models
lazy from decifra.ciphers.common.request import FamilyRequest
lazy from decifra.ciphers.trials import weigh_families
lazy from decifra.models.registry import choose_models
lazy from decifra.search.budget import SearchBudget

_PREVIEW_TOKEN_COUNT = 16


class SegmentationSummary(NamedTuple):
    """One candidate segmentation, as `Analysis.cuttings` lists it."""

    rule: str
    token_count: int
    symbol_count: int
    start: tuple[str, ...]  # the first codes


@dataclass(frozen=True)
class Analysis(Diagnosis):
    """The statistics of a cipher. All figures are those of the first segmentation."""

    file: str
    frequencies: dict[str, int] = field(repr=False)  # most frequent first
    repeats: list[Repeat] = field(repr=False)
    cuttings: list[SegmentationSummary] = field(repr=False)  # likeliest first
    ciphertext: Ciphertext = field(repr=False)
    families: dict[str, float] = field(repr=False)  # probabilities, highest first

    def to_json(self) -> dict[str, Any]:
        """Return the object that `decifra analyse --json` prints."""
        return {
            "file": self.file,
            "kind": self.kind.value,
            "families": self.families,
            "period": self.period,
            "reasons": self.reasons,
            "token_count": self.token_count,
            "symbol_count": self.symbol_count,
            "index_of_coincidence": round(self.index_of_coincidence, 5),
            "tokens_needed": self.tokens_needed,
            "long_enough": self.long_enough,
            "advice": self.advice,
            "cuttings": [summary._asdict() for summary in self.cuttings],
            "frequencies": self.frequencies,
            "repeats": [repeat._asdict() for repeat in self.repeats],
        }


def analyse(
    source: Source,
    *,
    boundary: str | None = None,
    encoding: str | None = None,
    statistics_only: bool = False,
) -> Analysis:
    """Return the statistics and the likely kind of the cipher in `source`.

    `boundary` names what ends a code, such as `dot` or `width:2`. By default it is inferred.
    With `statistics_only`, no short trials of keys sharpen the probabilities of the families.
    """
    document = exclude_cleartext(load_document(source, encoding))
    segmentations = list_segmentations([document], boundary)
    candidates = [text for (text,) in segmentations.list_ranked()]
    ciphertext = candidates[0]
    _, (letter_text,) = select_letter_texts(segmentations)
    is_letters = letter_text.script or letter_text.has_letter_numbers
    symbol_text = LetterText(ciphertext.tokens)
    text = letter_text if is_letters else symbol_text
    families = rank_families(text)
    if not statistics_only:
        weights = weigh_models(choose_models(None, None, None), [document])
        request = FamilyRequest(
            [text], frozenset(Family), weights, SearchBudget(), is_required=False
        )
        families = weigh_families(request, [symbol_text], families)
    return Analysis(
        **vars(classify_cipher(ciphertext)),
        file=get_source_name(source),
        frequencies=dict(_count_codes(ciphertext).most_common()),
        repeats=find_repeats(ciphertext.tokens),
        cuttings=list(map(_summarize_segmentation, candidates)),
        ciphertext=ciphertext,
        families={family.value: round(value, 4) for family, value in families.items()},
    )


def _count_codes(ciphertext: Ciphertext) -> Counter[str]:
    return Counter(token.code for token in ciphertext.tokens if not token.is_illegible)


def _summarize_segmentation(ciphertext: Ciphertext) -> SegmentationSummary:
    counts = _count_codes(ciphertext)
    preview = tuple(token.symbol for token in ciphertext.tokens[:_PREVIEW_TOKEN_COUNT])
    return SegmentationSummary(str(ciphertext.boundary), counts.total(), len(counts), preview)
