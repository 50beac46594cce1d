"""The result of the held-out check, and its wording."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

lazy from decifra.text.languages import get_language

type KeyOrigin = Literal["key", "plaintext", "search"]


class Figure(NamedTuple):
    """One measure of the key, beside that of the shuffled keys. Higher is better."""

    value: float
    shuffled_mean: float
    shuffled_best: float


@dataclass(frozen=True)
class Validation:
    """How well a key reads a letter that was not used to make it.

    If the other letters gave no key, `passes` is false and there are no figures.
    """

    file: str
    key_source: KeyOrigin
    key_files: list[str] = field(repr=False)  # The letters that gave the key, or the given key.
    passes: bool = False  # The key beats every shuffled key, and the text is language under it.
    language: str | None = None
    coverage: float = 0.0  # The fraction of the tokens for which the key has a value.
    score: Figure | None = None  # Nats for each code by which the key beats the null model.
    words_found: Figure | None = None  # The fraction of words that are in the lexicon.
    accuracy: Figure | None = None  # Of the covered tokens, those that the plaintext confirms.
    shuffles: int = 0
    p_value: float | None = None  # (1 + shuffled keys with at least the `score`) / (1 + shuffles)

    @property
    def summary(self) -> str:
        """The result in sentences that can be quoted."""
        sources = ", ".join(self.key_files)
        if not (self.score and self.words_found and self.language):
            return f"No key was found from {sources}, so none was tried on {self.file}."
        subject = {
            "key": f"The key {sources}",
            "plaintext": f"The key aligned from {sources}",
            "search": f"The key solved from {sources}",
        }[self.key_source]
        sentences = [f"{subject} has a value for {self.coverage:.0%} of the tokens of {self.file}."]
        if self.accuracy:
            sentences.append(
                f"Of these, {self.accuracy.value:.1%} agree with the letter's own plaintext "
                f"({_format_baseline(self.accuracy, '.1%')})."
            )
        sentences += [
            f"Of the words it reads, {self.words_found.value:.0%} are in the "
            f"{get_language(self.language).name} lexicon "
            f"({_format_baseline(self.words_found, '.0%')}).",
            f"It scores {self.score.value:.2f} ({_format_baseline(self.score, '.2f')}; "
            f"{self.shuffles:,} shuffles, p = {self.p_value:.2g}).",
            "The key passes the check." if self.passes else "The key does not pass the check.",
        ]
        return " ".join(sentences)

    def to_json(self) -> dict[str, Any]:
        """Return the object that `decifra validate --json` prints."""
        fields = {
            name: value._asdict() if isinstance(value, Figure) else value
            for name, value in vars(self).items()
        }
        return fields | {"summary": self.summary}


def _format_baseline(figure: Figure, format_spec: str) -> str:
    return (
        f"shuffled keys: {figure.shuffled_mean:{format_spec}} on average, "
        f"{figure.shuffled_best:{format_spec}} at best"
    )
