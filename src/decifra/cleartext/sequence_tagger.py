"""The default method: a CRF labels every token, and then an HMM identifies the languages."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import batched, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from decifra.cleartext.arrays import (
    BoolArray,
    DoubleArray,
    FloatArray,
    IndexArray,
    mark_run_starts,
    shift_array,
)
from decifra.cleartext.crf import Network, compute_activations, compute_marginals
from decifra.cleartext.dates import DatePart
from decifra.cleartext.features import FeatureExtractor
from decifra.cleartext.filters import is_single_sign_name
from decifra.cleartext.frequency_table import LANGUAGE_CODES, LANGUAGE_COUNT
from decifra.cleartext.language_hmm import (
    LANGUAGE_PRIOR,
    HmmParameters,
    WordObservations,
    compute_language_posteriors,
)
from decifra.cleartext.lexicon import MemoizedLexicon, load_lexicon
from decifra.cleartext.spans import CleartextSpan, TaggerOutput
from decifra.cleartext.tokenizer import ANGLE_BRACKET, has_tokens

WEIGHTS_PATH = Path(__file__).with_name("data") / "weights.npz"
PASS_COUNT = 2
LAYER_COUNT = 3  # in the network of each pass
MAX_WINDOW_LENGTH = 200_000  # characters that are labelled together, which bounds memory
CLEARTEXT_THRESHOLD = 0.5  # a token with a higher probability is cleartext
MIN_LANGUAGE_PROBABILITY = 0.4  # below it a span has no language
LANGUAGE_SWITCH_THRESHOLD = 0.75  # the probability that a word on each side of a switch must exceed
HINT_ODDS = 20.0  # the factor on the prior of a hinted language


class TaggerWeights(NamedTuple):
    """The fitted parameters of the tagger. None of them belongs to a particular language."""

    networks: list[Network]  # one for each pass
    hmm_parameters: HmmParameters


class _SpanArrays(NamedTuple):
    """The spans of one window."""

    starts: IndexArray  # offsets into the window
    ends: IndexArray
    confidences: DoubleArray
    language_probabilities: FloatArray  # [language, span]
    letter_counts: FloatArray


def save_weights(weights: TaggerWeights, path: Path) -> None:
    """Write `weights` to the NPZ file `path`, with the networks in half precision."""
    layers = [layer.astype(np.float16) for network in weights.networks for layer in network]
    np.savez_compressed(path, *layers, habits=np.array(weights.hmm_parameters))


@cache
def load_weights(path: Path = WEIGHTS_PATH) -> TaggerWeights:
    """Return the weights that `save_weights` wrote to `path`."""
    with np.load(path) as arrays:
        names = (f"arr_{index}" for index in range(PASS_COUNT * LAYER_COUNT))
        layers = [arrays[name].astype(np.float32) for name in names]
        hmm_parameters = HmmParameters(*arrays["habits"].tolist())
    return TaggerWeights(list(batched(layers, LAYER_COUNT, strict=True)), hmm_parameters)


def find_cleartext(lines: Sequence[str], language_hint: str | None = None) -> TaggerOutput:
    """Return the cleartext of `lines`. No span contains `<` or `>`, so each fits in a tag.

    `language_hint` is a language code whose prior is raised.
    """
    # A repeated passage is no new evidence, and would make its words look like sign names. So a
    # line that recurs after the same previous line is tagged once.
    index_by_pair: dict[tuple[str, str], int] = {}
    indices = [
        index_by_pair.setdefault(pair, len(index_by_pair)) for pair in pairwise(["", *lines])
    ]
    output = _tag_lines([line for _, line in index_by_pair], language_hint)
    return TaggerOutput([output.lines[index].copy() for index in indices], output.language)


def predict_cleartext_probabilities(
    extractor: FeatureExtractor, networks: Sequence[Network]
) -> FloatArray:
    """Return each token's probability of being cleartext after one pass for each of `networks`.

    Each pass models the cipher from the tokens that the previous pass labelled as ciphertext.
    """
    probabilities = extractor.estimate_initial_probabilities()
    for network in networks:
        scores = compute_activations(network, extractor.compute_features(probabilities))[-1]
        probabilities = compute_marginals(scores)[0].astype(np.float32)
    return probabilities


def select_cleartext_words(
    extractor: FeatureExtractor, is_cleartext: BoolArray
) -> tuple[WordObservations, IndexArray]:
    """Return the words among the tokens where `is_cleartext` is true, and their token indices."""
    words = extractor.words
    word_indices = np.flatnonzero(is_cleartext[words.token_indices])
    token_indices = words.token_indices[word_indices]
    run_ids = np.cumsum(extractor.is_line_start | ~is_cleartext)[token_indices]
    observations = WordObservations(
        log_probabilities=words.log_probabilities.take(word_indices, 1),
        bigram_gains=words.bigram_gains.take(word_indices, 1),
        frequencies=words.frequencies.take(word_indices, 1),
        is_capitalized=extractor.is_capitalized[token_indices],
        is_run_start=mark_run_starts(run_ids),
    )
    return observations, token_indices


def _tag_lines(lines: Sequence[str], language_hint: str | None) -> TaggerOutput:
    """Tag `lines` one window at a time. The main language is that of the most letters."""
    text = "\n".join(lines)
    line_offsets = np.cumsum([0, *(len(line) + 1 for line in lines)])
    odds = np.array(
        [HINT_ODDS if code == language_hint else 1 for code in LANGUAGE_CODES], np.float32
    )
    prior = LANGUAGE_PRIOR * odds
    prior /= prior.sum()
    spans_by_line: list[list[CleartextSpan]] = [[] for _ in lines]
    letters_by_language, lexicon = np.zeros(LANGUAGE_COUNT), MemoizedLexicon(load_lexicon())
    for start, end in _iter_windows(text):
        if (arrays := _tag_window(text[start:end], lexicon, prior)) is None:
            continue
        letters_by_language += arrays.language_probabilities @ arrays.letter_counts
        line_indices = np.searchsorted(line_offsets, arrays.starts + start, "right") - 1
        spans = _convert_to_spans(arrays, start - line_offsets[line_indices])
        for index, span in zip(line_indices.tolist(), spans, strict=True):
            span_text = lines[index][span.start : span.end]
            # Among codes, a single sign name is a code.
            if not is_single_sign_name(span_text) or span_text == lines[index].strip():
                spans_by_line[index].append(span)
    language = LANGUAGE_CODES[int(letters_by_language.argmax())]
    has_span = any(span.language == language for spans in spans_by_line for span in spans)
    return TaggerOutput(spans_by_line, language if has_span else None)


def _tag_window(text: str, lexicon: MemoizedLexicon, prior: FloatArray) -> _SpanArrays | None:
    """Return the spans of `text` given the `prior` of each language, or None if it has none."""
    if not has_tokens(text):
        return None
    extractor = FeatureExtractor(text, lexicon)
    probabilities = predict_cleartext_probabilities(extractor, load_weights().networks)
    probabilities *= extractor.tokens.class_counts[ANGLE_BRACKET] == 0
    if not (probabilities[extractor.letter_counts > 0] > CLEARTEXT_THRESHOLD).any():
        # Without any cleartext word, only a year can be cleartext.
        probabilities *= extractor.tokens.date_parts == DatePart.YEAR.value
    if probabilities.max() <= CLEARTEXT_THRESHOLD:
        return None
    return _group_into_spans(extractor, probabilities, prior)


def _group_into_spans(
    extractor: FeatureExtractor, probabilities: FloatArray, prior: FloatArray
) -> _SpanArrays:
    """Group the cleartext tokens into spans of one line and one language."""
    is_cleartext = probabilities > CLEARTEXT_THRESHOLD
    token_indices = np.flatnonzero(is_cleartext)
    letter_counts = extractor.letter_counts[token_indices]
    is_span_start = (extractor.is_line_start | ~shift_array(is_cleartext))[token_indices]
    words, word_tokens = select_cleartext_words(extractor, is_cleartext)
    if len(word_tokens):
        posteriors = compute_language_posteriors(words, load_weights().hmm_parameters, prior)
        # A token without letters takes the language of the previous word in its run, or else
        # that of the next word.
        run_ids = np.cumsum(is_span_start)
        previous_words = np.maximum(np.searchsorted(word_tokens, token_indices, "right") - 1, 0)
        previous_run_ids = run_ids[np.searchsorted(token_indices, word_tokens[previous_words])]
        posteriors = posteriors.take(previous_words + (previous_run_ids < run_ids), 1, mode="clip")
        is_span_start |= _mark_language_switches(posteriors, is_span_start, letter_counts)
    else:
        posteriors = prior[:, None].repeat(len(token_indices), 1)
    starts = np.flatnonzero(is_span_start)
    lengths = np.diff(starts, append=len(token_indices))
    mean_posteriors = np.add.reduceat(posteriors, starts, 1) / lengths.astype(np.float32)
    return _SpanArrays(
        starts=extractor.tokens.starts[token_indices[starts]],
        ends=extractor.tokens.ends[token_indices[starts + lengths - 1]],
        confidences=np.add.reduceat(probabilities[token_indices], starts, dtype=np.float64)
        / lengths,
        language_probabilities=np.asarray(mean_posteriors, np.float32),
        letter_counts=np.add.reduceat(letter_counts, starts),
    )


def _mark_language_switches(
    posteriors: FloatArray, is_run_start: BoolArray, letter_counts: FloatArray
) -> BoolArray:
    """Return whether the language switches within a run at each cleartext token.

    `posteriors` is [language, token]. A switch needs a confident word on either side.
    """
    languages = posteriors.argmax(0)
    starts = np.flatnonzero(is_run_start | mark_run_starts(languages))
    confidences = np.maximum.reduceat(posteriors.max(0) * (letter_counts > 1), starts)
    starts = starts[confidences > LANGUAGE_SWITCH_THRESHOLD]
    is_same_run = np.diff(np.cumsum(is_run_start)[starts]) == 0
    is_switch = np.zeros_like(is_run_start)
    is_switch[starts[1:]] = is_same_run & (np.diff(languages[starts]) != 0)
    return is_switch


def _convert_to_spans(arrays: _SpanArrays, shifts: IndexArray) -> Iterator[CleartextSpan]:
    """Return the spans in `arrays`, with each one's item of `shifts` added to its offsets."""
    confidences = arrays.language_probabilities.max(0).astype(np.float64)
    language_indices = np.where(
        confidences >= MIN_LANGUAGE_PROBABILITY, arrays.language_probabilities.argmax(0), -1
    )
    columns = (
        arrays.starts + shifts,
        arrays.ends + shifts,
        np.array([*LANGUAGE_CODES, None])[language_indices],
        arrays.confidences.round(3),
        confidences.round(3),
    )
    return map(CleartextSpan._make, zip(*(column.tolist() for column in columns), strict=True))


def _iter_windows(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of windows of about equal length, which cover `text`.

    A window ends at a nearby line end if there is one, or else at a nearby space.
    """
    start = 0
    while start < len(text):
        remaining_length = len(text) - start
        window_count = -(-remaining_length // MAX_WINDOW_LENGTH)
        end = start + remaining_length // window_count
        if end < len(text):
            min_end = end - MAX_WINDOW_LENGTH // 8
            end = text.rfind("\n", min_end, end) + 1 or text.rfind(" ", min_end, end) + 1 or end
        yield start, end
        start = end
