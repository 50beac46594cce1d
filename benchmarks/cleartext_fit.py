"""Fit the weights of `decifra detect`: `python -m benchmarks.cleartext_fit DATA_DIRECTORY`.

It reads only the `train` split, and by default writes src/decifra/cleartext/data/weights.npz.
"""

import argparse
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.cleartext_documents import Passages, generate_documents, read_passages
from decifra.cleartext.crf import MAX_SCORE, Network, compute_activations, compute_marginals
from decifra.cleartext.evaluation import GoldDocument
from decifra.cleartext.features import FeatureExtractor
from decifra.cleartext.frequency_table import LANGUAGE_CODES, LANGUAGE_COUNT
from decifra.cleartext.language_hmm import HmmParameters, compute_language_posteriors
from decifra.cleartext.lexicon import Lexicon, MemoizedLexicon, load_lexicon
from decifra.cleartext.sequence_tagger import (
    WEIGHTS_PATH,
    TaggerWeights,
    predict_cleartext_probabilities,
    save_weights,
    select_cleartext_words,
)

DOCUMENT_COUNT = 5000
EPOCH_COUNT = 7
CIPHERTEXT = -1  # in place of a language index


@dataclass(frozen=True)
class NetworkTrainingConfig:
    """Settings of Adam with decoupled weight decay."""

    hidden_sizes: tuple[tuple[int, int], ...] = ((20, 12), (40, 20))  # for each pass
    batch_size: int = 12  # documents
    learning_rate: float = 0.006  # at its peak; it then falls linearly
    warmup_steps: int = 100
    first_moment_rate: float = 0.1  # 1 - beta1
    second_moment_rate: float = 0.01  # 1 - beta2
    epsilon: float = 1e-3
    weight_decay: float = 0.02
    clipping_penalty: float = 0.01  # per nat by which a score exceeds `MAX_SCORE`


@dataclass(frozen=True)
class HmmSearchConfig:
    """Settings of the coordinate search, which multiplies or divides one parameter at a time."""

    max_document_count: int = 1600
    max_word_count: int = 120  # a longer document's language is never in doubt
    weight_step: float = 1.25  # the factor for a parameter whose name ends in `_weight`
    default_step: float = 2.0
    max_weight: float = 3.0  # the bound of every parameter that is not a probability
    min_improvement: float = 2e-4  # in the loss


TRAINING = NetworkTrainingConfig()
HMM_SEARCH = HmmSearchConfig()


class Example(NamedTuple):
    """A training document."""

    extractor: FeatureExtractor
    languages: np.ndarray  # each token's language index, or `CIPHERTEXT`


def create_example(gold: GoldDocument, lexicon: Lexicon) -> Example:
    """Return the features of `gold`. Each token is labelled by its middle character."""
    text = "\n".join(gold.lines)
    languages, offset = np.full(len(text), CIPHERTEXT), 0
    for line, spans in zip(gold.lines, gold.spans, strict=True):
        for span in spans:
            languages[offset + span.start : offset + span.end] = LANGUAGE_CODES.index(span.language)
        offset += len(line) + 1
    extractor = FeatureExtractor(text, MemoizedLexicon(lexicon))
    return Example(extractor, languages[(extractor.tokens.starts + extractor.tokens.ends) // 2])


def compute_gradients(
    network: Network, features: np.ndarray, labels: np.ndarray
) -> tuple[list[np.ndarray], int]:
    """Return each layer's gradient of the negative log likelihood, and the number of errors.

    `features` is [feature, token], and `labels` is true for each cleartext token.
    """
    activations = compute_activations(network, features)
    scores = activations[-1]
    probabilities, change_probabilities = compute_marginals(scores)
    changes = np.diff(labels, prepend=labels[0])
    delta = np.array([probabilities - labels, changes - change_probabilities], np.float32)
    delta[1, 0] = 0  # the first token has no predecessor
    delta += TRAINING.clipping_penalty * (scores - scores.clip(-MAX_SCORE, MAX_SCORE))
    gradients = []
    for layer, inputs in zip(network[::-1], activations[-2::-1], strict=True):
        gradients.append(np.column_stack([delta @ inputs.T, delta.sum(1)]))
        if inputs is not features:
            delta = (layer[:, :-1].T @ delta) * (inputs > 0)
    return gradients[::-1], np.count_nonzero((probabilities > 0.5) != labels)


def fit_network(
    features: list[np.ndarray],
    labels: list[np.ndarray],
    hidden_sizes: tuple[int, ...],
    epoch_count: int,
    rng: np.random.Generator,
) -> Network:
    """Fit a network to each document's `features` and `labels`. A batch is one long chain."""
    network = [
        (rng.normal(size=(output_size, input_size + 1)) / input_size**0.5).astype(np.float32)
        for input_size, output_size in pairwise([len(features[0]), *hidden_sizes, 2])
    ]
    moments = [(np.zeros_like(layer), np.zeros_like(layer)) for layer in network]
    batch_count = max(1, len(features) // TRAINING.batch_size)
    step, step_count = 0, epoch_count * batch_count
    for _ in range(epoch_count):
        error_count = 0
        for batch in np.array_split(rng.permutation(len(features)), batch_count):
            gradients, batch_error_count = compute_gradients(
                network,
                np.concatenate([features[index] for index in batch], 1),
                np.concatenate([labels[index] for index in batch]),
            )
            error_count, step = error_count + batch_error_count, step + 1
            rate = TRAINING.learning_rate * min(
                step / TRAINING.warmup_steps, 1.01 - step / step_count
            )
            for layer, gradient, (first, second) in zip(network, gradients, moments, strict=True):
                first += TRAINING.first_moment_rate * (gradient - first)
                second += TRAINING.second_moment_rate * (gradient**2 - second)
                direction = first / (np.sqrt(second) + TRAINING.epsilon)
                layer -= rate * (direction + TRAINING.weight_decay * layer)
        print(f"wrong labels: {error_count / sum(map(len, labels)):.2%}", flush=True)
    return network


def fit_hmm_parameters(examples: list[Example], round_count: int) -> HmmParameters:
    """Minimize the log loss of the words' true languages by coordinate search."""
    cases = []
    for extractor, languages in examples:
        words, token_indices = select_cleartext_words(extractor, languages != CIPHERTEXT)
        if 0 < len(token_indices) <= HMM_SEARCH.max_word_count:
            cases.append((words, languages[token_indices]))
    uniform_prior = np.full(LANGUAGE_COUNT, 1 / LANGUAGE_COUNT, np.float32)

    def compute_loss(parameters: HmmParameters) -> float:
        total = 0.0
        for words, languages in cases:
            posteriors = compute_language_posteriors(words, parameters, uniform_prior)
            true_posteriors = posteriors[languages, np.arange(len(languages))]
            # The square root gives more weight to short texts, which are the hard ones.
            total -= np.log(true_posteriors + 1e-6).sum() / len(languages) ** 0.5
        return total / len(cases)

    best = HmmParameters()
    best_loss = compute_loss(best)
    for round_index in range(round_count):
        for name in HmmParameters._fields:
            base = HMM_SEARCH.weight_step if name.endswith("_weight") else HMM_SEARCH.default_step
            step = base ** (1 / (1 + round_index))
            upper_bound = 1 if name.endswith("_probability") else HMM_SEARCH.max_weight
            for factor in (step, 1 / step):
                initial = best
                while (value := getattr(best, name) * factor) < upper_bound:
                    candidate = best._replace(**{name: value})
                    if (loss := compute_loss(candidate)) > best_loss - HMM_SEARCH.min_improvement:
                        break
                    best, best_loss = candidate, loss
                if best != initial:
                    break
        print(f"language loss: {best_loss:.4f}", best, flush=True)
    return best


def fit_weights(
    passages: Passages,
    document_count: int = DOCUMENT_COUNT,
    epoch_count: int = EPOCH_COUNT,
    round_count: int = 1,
) -> TaggerWeights:
    """Fit each pass's network on the output of the previous passes, and then the HMM."""
    lexicon, rng = load_lexicon(leave_one_out=True), np.random.default_rng(0)
    documents = generate_documents(passages, document_count, seed=1)
    examples = [create_example(gold, lexicon) for gold in documents]
    labels = [example.languages != CIPHERTEXT for example in examples]
    networks: list[Network] = []
    for hidden_sizes in TRAINING.hidden_sizes:
        features = [
            extractor.compute_features(predict_cleartext_probabilities(extractor, networks))
            for extractor, _ in examples
        ]
        networks.append(fit_network(features, labels, hidden_sizes, epoch_count, rng))
    hmm_examples = examples[: HMM_SEARCH.max_document_count]
    return TaggerWeights(networks, fit_hmm_parameters(hmm_examples, round_count))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--documents", type=int, default=DOCUMENT_COUNT, metavar="N")
    parser.add_argument("--epochs", type=int, default=EPOCH_COUNT, metavar="N")
    parser.add_argument("--output", type=Path, default=WEIGHTS_PATH, metavar="FILE")
    options = parser.parse_args(arguments)
    passages = read_passages(options.data_directory, "train")
    save_weights(fit_weights(passages, options.documents, options.epochs), options.output)


if __name__ == "__main__":
    main()
