"""What all substitution problems share: the vocabulary, the pins, and the evidence for a key.

Kernels and priors work in cost units of 1 / COST_PER_NAT nats. A candidate's costs are in nats.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.substitution.encoded_ciphertext import EncodedCiphertext
from decifra.ciphers.substitution.hints import Hints, KeyTable
from decifra.ciphers.substitution.kernels.inputs import FORBIDDEN_COST
from decifra.ciphers.substitution.spacing import Spacing
from decifra.ciphers.substitution.vocabulary import PlaintextVocabulary, build_vocabulary
from decifra.keys import NULL, SPACE, expand_doubling_signs
from decifra.models.kneser_ney import COST_PER_NAT
from decifra.models.model import LanguageModel
from decifra.search.candidate import Candidate, CostBreakdown
from decifra.search.protocols import Evidence, SearchProblem
from decifra.text.alphabet import OUT_OF_ALPHABET
from decifra.text.normalization import get_base_letter

type KeyArray = NDArray[np.int32]  # Shape (symbol_count,): indices into a `PlaintextVocabulary`.

_SPACE_INDEX = 0  # In every vocabulary.


@dataclass(frozen=True)
class ProblemConfig:
    """The constants of the evidence for a substitution key."""

    key_entry_cost: float = 2.5
    """The approximate cost of one symbol's entry in the key, in nats."""
    max_tokens_per_symbol: float = 8
    """Evidence per symbol assumes at least one symbol for this many tokens, so that a long text
    cannot make up for evidence per token that is too small for natural language."""
    min_token_count: int = 20
    min_tokens_per_free_symbol: float = 1.4
    min_symbol_count: int = 5
    """Below any of these three minimums, a problem is underdetermined."""
    merged_letter_bonus: float = 2.0
    """The nats that a token is expected to save if it may be either letter of a merged pair."""


CONFIG = ProblemConfig()


class StructureCosts(NamedTuple):
    """The costs, in cost units, of the priors that depend on the key as a whole."""

    key: float = 0.0
    """The layout and the order of the codes. It is negative where they are regular."""
    channel: float = 0.0
    """The cost of spelling out units for which the key has a code."""


@dataclass(frozen=True, eq=False)
class SubstitutionCandidate(Candidate[KeyArray]):
    """A key of indices into `vocabulary`.

    A restart's cost is under n-grams. A rescored cost is under the word model and the full prior.
    """

    problem: SubstitutionProblem
    vocabulary: PlaintextVocabulary

    @cached_property
    def value_ids(self) -> NDArray[np.int32]:
        """The value ID of each symbol; shape (symbol_count,)."""
        return self.vocabulary.value_ids[self.key]

    def get_symbol_values(self) -> list[str | None]:
        """Return the plaintext value of each symbol."""
        return [self.vocabulary.texts[index] for index in self.key.tolist()]

    def get_key_table(self) -> dict[str, str | None]:
        """Return the plaintext value of each code."""
        return dict(zip(self.problem.ciphertext.codes, self.get_symbol_values(), strict=True))


class SubstitutionProblem(SearchProblem[KeyArray, SubstitutionCandidate]):
    """One segmentation, language model and spacing. Subclasses supply the annealing kernel."""

    has_units: ClassVar[bool] = False
    """Whether keys may have nulls, signs, syllables and words besides letters."""
    reheats_per_depth: ClassVar[float] = 1.0
    """The number of calls of `reheat_key` for each unit of a round's depth."""

    ciphertext: EncodedCiphertext

    def __init__(
        self, ciphertext: EncodedCiphertext, model: LanguageModel, spacing: Spacing, hints: Hints
    ) -> None:
        self.ciphertext, self.model, self.spacing, self.hints = ciphertext, model, spacing, hints
        self.is_spaced = spacing is not Spacing.HIDDEN
        self._pinned_values = hints.get_pinned_values(ciphertext)
        self._pinned_texts = tuple(sorted(set(filter(None, self._pinned_values.values()))))
        self.is_free = np.ones(len(ciphertext.codes), np.bool)
        self.is_free[list(self._pinned_values)] = False
        # Gaps that are not word spaces have to be described apart from the plaintext.
        self.gap_cost = 0 if spacing is Spacing.GAPS else ciphertext.gap_cost
        self.constant_cost = ciphertext.symbol_inventory_cost + self.gap_cost

    @abstractmethod
    def reheat_key(self, key: KeyArray, seed: int) -> SubstitutionCandidate:
        """Anneal `key` from just below its melting point, so that its right values mostly stay."""

    @abstractmethod
    def extend_key(self, key: KeyArray, seed: int) -> KeyArray:
        """Fit a restart's `key` to the whole text, because its sample may lack rare symbols."""

    @abstractmethod
    def _compute_value_id_costs(
        self, vocabulary: PlaintextVocabulary, key: KeyArray
    ) -> NDArray[np.float32]:
        """Return the 4-gram costs of single changes to `key`; shape (symbol_count, id_count)."""

    @property
    def is_underdetermined(self) -> bool:
        free_symbol_count = int(self.is_free.sum())
        min_token_count = max(
            CONFIG.min_token_count, CONFIG.min_tokens_per_free_symbol * free_symbol_count
        )
        return (
            self.ciphertext.novel_token_count < min_token_count
            or len(self.is_free) < CONFIG.min_symbol_count
        )

    def transfer_key(self, candidate: SubstitutionCandidate) -> KeyArray:
        return self.import_key(candidate.get_key_table())

    def compute_similarity(
        self, first: SubstitutionCandidate, second: SubstitutionCandidate
    ) -> float:
        return self.ciphertext.compute_agreement(first.value_ids, second.value_ids)

    def compute_evidence(self, cost: float) -> Evidence:
        """Only tokens that copy no earlier passage count, and entries of a key file are free."""
        ciphertext = self.ciphertext
        symbol_count, token_count = len(ciphertext.codes), ciphertext.novel_token_count
        key_cost = CONFIG.key_entry_cost * symbol_count
        given_count = len(self.hints.key_file_codes.intersection(ciphertext.codes))
        text_saving = ciphertext.null_model_cost / COST_PER_NAT - cost + key_cost
        log_ratio = (
            text_saving * token_count / len(ciphertext)
            - key_cost
            + CONFIG.key_entry_cost * given_count
        )
        parameter_count = max(symbol_count, token_count / CONFIG.max_tokens_per_symbol)
        return Evidence(
            log_likelihood_ratio=log_ratio,
            log_ratio_per_token=(log_ratio + key_cost) / token_count,
            log_ratio_per_symbol=log_ratio / parameter_count,
            token_count=token_count,
        )

    def decrypt_tokens(self, candidate: SubstitutionCandidate) -> list[str | None]:
        values = candidate.get_symbol_values()
        return expand_doubling_signs([values[s] for s in self.ciphertext.symbols.tolist()])

    def copy_with(
        self,
        *,
        ciphertext: EncodedCiphertext | None = None,
        model: LanguageModel | None = None,
        hints: Hints | None = None,
    ) -> Self:
        """Return a problem of the same type and spacing, with the given parts replaced."""
        return type(self)(
            ciphertext or self.ciphertext, model or self.model, self.spacing, hints or self.hints
        )

    def get_vocabulary(
        self, is_accented: bool = True, merged_pairs: tuple[str, ...] = ()
    ) -> PlaintextVocabulary:
        """Return the values that keys index. `merged_pairs` defaults to those of the hints."""
        merged_pairs = merged_pairs or self.hints.merged_pairs
        return build_vocabulary(
            self.model, is_accented, self.has_units, self._pinned_texts, merged_pairs
        )

    def get_reduced_vocabularies(self) -> list[PlaintextVocabulary]:
        """Return the vocabularies for keys that distinguish fewer letters than the model does."""
        unaccented = self.get_vocabulary(is_accented=False)
        is_reduced = len(unaccented.letter_indices) < len(self.get_vocabulary().letter_indices)
        return [unaccented] if is_reduced else []

    def get_allowed_values(self, vocabulary: PlaintextVocabulary) -> NDArray[np.intp]:
        """Return the indices in `vocabulary` that a free symbol may take."""
        if self.spacing is Spacing.SIGNS:
            return np.append(_SPACE_INDEX, vocabulary.letter_indices)
        return vocabulary.letter_indices

    def import_key(self, key_table: KeyTable) -> KeyArray:
        """Return the key closest to `key_table` that has only allowed values and obeys the pins.

        A value that is not allowed falls back to its first base letter (a space to a null), and
        then to the most frequent letter.
        """
        vocabulary = self.get_vocabulary()
        allowed_indices = self.get_allowed_values(vocabulary).tolist()
        index_by_value = {vocabulary.texts[index]: index for index in allowed_indices}
        default_index = int(vocabulary.letter_frequencies.argmax())
        indices = []
        for value in map(key_table.get, self.ciphertext.codes):
            fallback = NULL if value == SPACE else value and get_base_letter(value[0])
            indices.append(index_by_value.get(value, index_by_value.get(fallback, default_index)))
        return self._apply_pins(np.array(indices, np.int32))

    def compute_value_costs(
        self, vocabulary: PlaintextVocabulary, key: KeyArray
    ) -> NDArray[np.float32]:
        """Return the 4-gram cost of giving each symbol each value while the rest of `key` stays.

        The shape is (symbol_count, value_count). A value that is not allowed has FORBIDDEN_COST.
        """
        id_costs = self._compute_value_id_costs(vocabulary, key)
        allowed_indices = self.get_allowed_values(vocabulary)
        costs = np.full((len(key), len(vocabulary.texts)), FORBIDDEN_COST, np.float32)
        costs[:, allowed_indices] = id_costs[:, vocabulary.value_ids[allowed_indices]]
        for pair in vocabulary.merged_pairs:
            # Each token takes the better letter of the pair, so it saves more than either does.
            letters = self.model.alphabet.encode(pair)
            if OUT_OF_ALPHABET not in letters:
                lower_costs = id_costs[:, vocabulary.value_ids[letters]].min(axis=1)
                bonus = COST_PER_NAT * CONFIG.merged_letter_bonus * self.ciphertext.token_counts
                costs[:, letters[0]] = lower_costs - bonus * (key != letters[0])
        return costs

    def compute_structure_costs(self, key: KeyArray) -> StructureCosts:
        """Return the costs of the structural priors, which a key of letters does not have."""
        return StructureCosts()

    def compute_structure_deltas(self, key: KeyArray) -> NDArray[np.float32]:
        """Return approximate changes in the structure costs; shape (symbol_count, value_count)."""
        return np.zeros((len(key), len(self.get_vocabulary().texts)), np.float32)

    def has_ordered_codes(self, key: KeyArray) -> bool:
        """Return whether the alphabetical order of the codes is significant evidence for `key`."""
        return False

    def _apply_pins(self, key: KeyArray) -> KeyArray:
        """Write the pinned values into `key`, and return it."""
        for symbol, value in self._pinned_values.items():
            key[symbol] = self.get_vocabulary().texts.index(value)
        return key


def convert_costs_to_nats(
    plaintext: float, channel: float, key: float, total: float
) -> CostBreakdown:
    """Return the breakdown of costs that are given in cost units."""
    return CostBreakdown(*(float(cost) / COST_PER_NAT for cost in (plaintext, channel, key, total)))
