"""The choices of which characters in a plain file are cipher, and their descriptions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Interpretation:
    """How a file departs from the literal reading, in which every character is a symbol."""

    punctuation: str = ""  # the marks that were never enciphered
    keeps_numerals: bool = False  # whether the digits were never enciphered
    ignores_case: bool = False  # whether a capital is the same symbol as its small letter
    word_separator: str = ""  # the sign that stands between words

    def describe_choices(self) -> list[str]:
        """Return a clause for each departure from the literal reading."""
        clauses = {
            f"the punctuation {' '.join(self.punctuation)} is not cipher": self.punctuation,
            "the numerals are not cipher": self.keeps_numerals,
            "capitals are the same symbols as small letters": self.ignores_case,
            f"the sign {self.word_separator} separates words": self.word_separator,
        }
        return [clause for clause, applies in clauses.items() if applies]


LITERAL = Interpretation()
