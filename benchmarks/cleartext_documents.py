"""Generated transcriptions with known cleartext, for fitting (`train`) and measuring (`test`).

Each is a corpus passage, enciphered with a random key except for its cleartext, and typed with
the conventions and errors of transcribers. A list passed to `choose` is a distribution: an item
that occurs several times is that much more probable. The order of the random draws determines the
documents, and with them the fitted weights.
"""

import random
import re
import string
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from decifra.cleartext.dates import MONTHS
from decifra.cleartext.evaluation import GoldDocument
from decifra.cleartext.spans import CleartextSpan
from decifra.models.corpus import read_corpus
from decifra.text.languages import LANGUAGES
from decifra.text.normalization import get_base_letter, normalize_text

SYMBOL_SET_WEIGHTS = {
    "digits": 6,
    "digits, letters": 3,
    "digits, letters, signs": 2,
    "letters": 4,
    "letters, signs": 1.5,
    "signs": 0.7,
    "sign names": 1.5,
}
SIGNS = "☉☽♂♀☿♃♄♆△▽□◇○⊕⊗⊥⊤∞≈≠∴∇†‡§¶+#%$@|~÷×¬∂∫αβγδθλπφψωΔΩ"
SIGN_NAMES = (  # noqa: SIM905
    "one two three four five six seven eight nine cross plus minus star circle square triangle"
    " dot bar arrow moon sun gate hook loop heart diamond venus mars jupiter saturn mercury"
    " neptune earth fire water air salt sulfur alpha beta gamma delta theta lambda sigma omega"
    " pi phi psi mu aries taurus gemini leo libra scorpio equal slash tilde infinity up down left"
    " right ring flag eye fork anchor dagger smile box wave"
).split()
DATE_FORMATS = {
    "en": [
        "{city}, {day}th {month} {year}",
        "{month} {day}, {year}",
        "the {day} of {month} {year}",
    ],
    "fr": ["A {city} le {day} {month} {year}", "ce {day}e {month} {year}", "du {day} {month}"],
    "it": [
        "Di {city} li {day} di {month} {year}",
        "{city} {day} {month} {year}",
        "a di {day} {month}",
    ],
    "es": ["De {city} a {day} de {month} de {year}", "{city} y {month} {day} de {year}"],
    "pt": ["{city} {day} de {month} de {year}"],
    "de": ["{city} den {day}. {month} {year}", "den {day}ten {month} Anno {year}"],
    "da": ["{city} den {day}. {month} {year}", "{city} d. {day}de {month} Anno {year}"],
    "nl": ["{city} den {day} {month} {year}"],
    "sv": ["{city} den {day} {month} {year}"],
    "la": ["Datum {city} die {day} {month} anno {year}", "{city} {day}. {month} {year}"],
}
GENERIC_DATE_FORMATS = [
    "{day} {month} {year}",
    "{day}. {month}",
    "{city} {day} {month} {year}",
    "{month} {year}",
]
YEAR_RANGE = (1450, 1850)
CONFUSABLE_LETTERS = ["aoeuc", "nmuriv", "ltbhkfd", "sfjzr", "gqypj", "eéèaà", "iíìlj", "oóöò"]
ABBREVIATION_SIGNS = ["+", "__", "^o", "^e", "9", "3", ";", "~", "'", ".", "%", ""]
# Where the cleartext is: nowhere, only around the body, in paragraphs, everywhere, or within lines.
LAYOUTS = (
    ["none"] * 2
    + ["frame"] * 2
    + ["blocks"] * 2
    + ["all"]
    + ["mixed"] * 4
    + ["few"] * 2
    + ["most"] * 2
)
# The word counts of the cleartext runs and of the ciphertext runs. Other layouts have one run.
RUN_LENGTHS = {
    "blocks": ([12, 25, 60], [10, 25, 60]),
    "mixed": ([1, 2, 3, 4, 5, 5, 7, 10, 20], [1, 2, 3, 5, 8, 12, 25]),
    "most": ([5, 12, 25, 60, 90], [1, 1, 2, 3, 5]),
    "few": ([1, 1, 2, 3, 5], [15, 30, 60]),
}
SINGLE_RUN_LENGTHS = ([999], [999])
PASSAGE_COUNT = 400  # for each language
MIN_PASSAGE_WORD_COUNT = 61
MAX_PASSAGE_WORD_COUNT = 320

type Passages = dict[str, list[list[str]]]  # language -> passages -> words
type Fragment = tuple[str, str | None]  # a word and its language, or ciphertext and None
type TaggedLine = tuple[str, list[CleartextSpan]]


def read_passages(data_directory: Path, split: str, passage_count: int = PASSAGE_COUNT) -> Passages:
    """Return `passage_count` random passages of each language's `split`, `train` or `test`."""
    rng, passages = random.Random(0), {}
    for language in LANGUAGES:
        path = data_directory / "corpora" / language / f"{split}.jsonl.xz"
        texts = [record.text for record in read_corpus(path)]
        samples: list[list[str]] = []
        while len(samples) < passage_count:
            for text in rng.choices(texts, [len(text) ** 0.7 for text in texts], k=passage_count):
                start = rng.randrange(max(1, len(text) - 8 * MAX_PASSAGE_WORD_COUNT))
                excerpt = re.sub("[<>#{}]", "", text[start : start + 10 * MAX_PASSAGE_WORD_COUNT])
                words = excerpt.split()[1 : MAX_PASSAGE_WORD_COUNT + 1]  # the first may be cut
                if len(words) >= MIN_PASSAGE_WORD_COUNT:
                    samples.append([unicodedata.normalize("NFC", word) for word in words])
        passages[language] = samples[:passage_count]
    return passages


class CiphertextWriter:
    """A random homophonic key, and random conventions for typing its codes."""

    def __init__(self, rng: random.Random, symbol_set: str, plaintext: str) -> None:
        self.rng, self.key = rng, dict[str, list[str]]()
        choose, draw = rng.choice, rng.random
        self.min_homophone_count = (
            1 if symbol_set == "letters" and draw() < 0.7 else choose([1, 2, 3])
        )
        self.codes = self._generate_codes(symbol_set, plaintext)
        rng.shuffle(self.codes)
        self.assigned_count = 0
        spacing_probability = 0.25 if symbol_set == "letters" else 0.45
        self.has_spaced_symbols = symbol_set != "sign names" and draw() < spacing_probability
        has_single_symbols = max(map(len, self.codes)) == 1
        if symbol_set == "sign names":
            self.separator = " "
        elif has_single_symbols:
            self.separator = " " if self.has_spaced_symbols else ""
        elif self.has_spaced_symbols:
            self.separator = choose([" ", " ", "  ", "  ", " . ", " .  ", " , "])
        else:
            self.separator = choose(["", "", " ", " ", " ", ".", ". ", ",", ", "])
        self.has_word_gaps = draw() < (0.75 if symbol_set == "letters" else 0.4)
        is_continuous = not (self.has_word_gaps or self.separator)
        self.group_length = choose([0, 0, 4, 5, 5]) if is_continuous else 0
        self.keeps_case_and_punctuation = (
            self.has_word_gaps and not self.separator and has_single_symbols and draw() < 0.5
        )
        self.uncertainty_rate = choose([0, 0, 0.01, 0.05])
        self.spacing_error_rate = choose([0, 0, 0.03, 0.15])
        self.diacritic_rate = choose([0, 0, 0, 0, 0.03, 0.3]) * ("digits" in symbol_set)

    def _generate_codes(self, symbol_set: str, plaintext: str) -> list[str]:
        """Return the codes that the key may assign."""
        choose, draw, sample = self.rng.choice, self.rng.random, self.rng.sample
        low, high = choose([(1, 40), (10, 99), (0, 99), (1, 350), (100, 999), (1, 2500), (0, 9)])
        numbers = [str(self.rng.randint(low, high)) for _ in range(choose([40, 90, 200]))]
        letters = list(choose([string.ascii_lowercase] * 3 + [string.ascii_uppercase]))
        if draw() < 0.2:
            letters += sample(string.ascii_uppercase, 12)
        signs = sample(SIGNS, choose([8, 20, 40]))
        consonants, vowels = "bcdfghlmnprstvxz", "aeiou"
        shapes = [(consonants, vowels), (consonants, vowels, consonants), (vowels, consonants)]
        shapes += [(consonants, "lr", vowels), (consonants, consonants), (vowels, "nm", vowels)]
        syllables = ["".join(map(choose, choose(shapes))) for _ in range(choose([5, 15, 40]))]
        camel_case_names = [
            "".join(map(str.title, sample(SIGN_NAMES, choose([1, 2, 2, 3])))) for _ in range(12)
        ]
        names = [choose(SIGN_NAMES) for _ in range(choose([4, 15, 50]))]
        names += camel_case_names * (draw() < 0.3)
        match symbol_set:
            case "digits":
                digit_one = choose("i11111111111")  # some transcribers type it as a letter
                return [number.replace("1", digit_one) for number in numbers]
            case "letters":
                alphabet = sorted(set(plaintext) - {" "})
                return alphabet if draw() < 0.3 and len(alphabet) > 15 else letters
            case "signs":
                return sample(SIGNS, 40)
            case "sign names":
                dotted = [letter + choose([".", "..", "h"]) for letter in sample(letters, 10)]
                return names + choose(
                    [letters + dotted + syllables, numbers, letters, names, syllables]
                )
            case "letters, signs":
                return letters + signs
        digits = choose([numbers, numbers, list(string.digits)])
        digits += [number + "+" for number in digits[:20]] * (draw() < 0.15)
        codes = digits + sample(letters, choose([4, 12, 26])) + syllables * (draw() < 0.4)
        return codes + (signs + names[:3] * (draw() < 0.2)) * ("signs" in symbol_set)

    def encrypt_letter(self, letter: str) -> str:
        """Return a code for `letter` as it is typed. A new letter gets the next unused codes."""
        choose, draw = self.rng.choice, self.rng.random
        if letter not in self.key:
            homophone_count = max(self.min_homophone_count, len(self.codes) // 30)
            indices = range(self.assigned_count, self.assigned_count + homophone_count)
            self.key[letter] = [self.codes[index % len(self.codes)] for index in indices]
            self.assigned_count += homophone_count
        code = choose(self.key[letter])
        is_name = len(code) > 2 and code.isalpha() and (len(code) > 3 or code in SIGN_NAMES)
        symbols = re.findall(r".\+?", code) if self.has_spaced_symbols and not is_name else [code]
        if draw() < self.diacritic_rate:
            symbols[0] += choose(["__", "^.", "^_", "^'", "_."])
        if draw() < self.uncertainty_rate:
            symbols[-1] = choose([symbols[-1] + "?"] * 4 + ["?", "*", "3/8?"])
        return " ".join(symbols)

    def encrypt_words(self, words: list[str], language: str) -> list[str]:
        """Return the ciphertext in fragments with their separators. A line may end after any."""
        fragments, draw = [], self.rng.random
        for word in words:
            letters = normalize_text(word, language).replace(" ", "")
            codes = [self.encrypt_letter(get_base_letter(letter)) for letter in letters]
            if not codes:
                continue
            wrong_separator = " " * self.has_spaced_symbols
            codes = [
                code + (self.separator if draw() >= self.spacing_error_rate else wrong_separator)
                for code in codes
            ]
            if draw() < self.spacing_error_rate / 3:
                codes[-1] += self.rng.choice([" . ", " , ", " ; ", " - ", ". "])
            if self.has_word_gaps and not self.separator:
                text = "".join(codes)
                if self.keeps_case_and_punctuation:
                    text = text[0].upper() + text[1:] if word[0].isupper() else text
                    text += word[-1] * (word[-1] in ".,;:")
                fragments.append(text + " ")
            else:
                has_gap = self.has_word_gaps or draw() < self.spacing_error_rate
                fragments += [*codes[:-1], codes[-1] + " " * has_gap]
        if length := self.group_length:
            text = "".join(fragments).replace(" ", "")
            return [text[start : start + length] + " " for start in range(0, len(text), length)]
        return fragments


class CleartextWriter:
    """A scribe's abbreviations and a transcriber's errors, at random rates if `is_noisy`."""

    def __init__(self, rng: random.Random, is_noisy: bool) -> None:
        self.rng = rng
        self.letter_error_rate = rng.choice([0, 0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.35]) * is_noisy
        self.uncertainty_rate = rng.choice([0, 0.05, 0.2, 0.4]) * (self.letter_error_rate > 0)
        self.variant_rate = rng.choice([0, 0.03, 0.1]) * is_noisy
        # A scribe always abbreviates a word in the same way, with signs that a cipher may use too.
        self.abbreviation_rate = rng.choice([0, 0, 0, 0.1, 0.25, 0.4]) * is_noisy
        self.abbreviation_signs = rng.sample(ABBREVIATION_SIGNS, 3)
        self.spellings: dict[str, str] = {}
        self.detaches_punctuation = rng.random() < 0.15 * is_noisy
        self.drops_accents = rng.random() < 0.25 * is_noisy
        self.convert_case = rng.choice([str] * 20 + [str.lower, str.lower, str.upper])

    def transcribe_words(self, words: list[str]) -> list[str]:
        """Return `words` as they are typed, which may split or join some."""
        choose, draw, typed_words = self.rng.choice, self.rng.random, list[str]()
        for word in words:
            word = self._choose_spelling(word)
            if self.detaches_punctuation:
                word = re.sub(r"(?=[.,;:]$)", " ", word)
            if self.drops_accents:
                word = "".join(map(get_base_letter, word))
            if self.letter_error_rate:
                word = "".join(map(self._transcribe_character, word)) or "*"
            if draw() < self.variant_rate and word.isalpha():
                word = self._choose_variant(word)
            if draw() < self.uncertainty_rate:
                illegible = ["???", "*", "***", "?", word[:2] + "**", "**" + word[len(word) // 2 :]]
                word = choose([word + "?"] * 8 + illegible)
            if typed_words and draw() < self.variant_rate * 0.7:
                word = typed_words.pop() + word
            typed_words += self.convert_case(word).split()
        return typed_words

    def _choose_spelling(self, word: str) -> str:
        """Return `word`, or the abbreviation that this scribe always uses for it."""
        if word not in self.spellings:
            stem = word[0] + self.rng.choice(["", "", word[1:2], word[-1], word[1:-1]])
            is_abbreviated = self.rng.random() < self.abbreviation_rate * (
                1.5 if len(word) < 5 else 0.5
            )
            self.spellings[word] = (
                stem + self.rng.choice(self.abbreviation_signs) if is_abbreviated else word
            )
        return self.spellings[word]

    def _choose_variant(self, word: str) -> str:
        """Return `word` abbreviated, split in two, or followed by a stray sign or number."""
        choose = self.rng.choice
        stem, ending = word[: choose([1, 2, 3, 4])], word[-choose([1, 2, 3]) :]
        variants = [
            f"{stem}.",
            f"{stem.title()}.",
            f"{stem}^{ending}",
            f"{stem}.{ending}",
            f"{word[0]}.{word[-1]}.".upper(),
            f"{stem}.^{{{ending}}}",
            f"{stem}__",
            f"{stem}:",
            f"{stem} {word[len(stem) :]}",
            f"{word} {choose('.,:-/+')}",
            f"{word} {int(40 ** self.rng.random())}",
        ]
        return choose(variants)

    def _transcribe_character(self, character: str) -> str:
        """Return `character`, or at `letter_error_rate` a misreading of it."""
        choose, draw = self.rng.choice, self.rng.random
        if draw() >= self.letter_error_rate:
            return character
        if not character.isalpha() or draw() < 0.15:
            return choose([character, ""])
        if self.uncertainty_rate and draw() < 0.25:
            return choose(["?", "*", character + "?", "??"])
        if ord(character) > 0x36F:  # Greek or Cyrillic
            return choose(["", character * 2, chr(ord(character) ^ 1)])
        groups = [group for group in CONFUSABLE_LETTERS if character.lower() in group]
        alternatives = choose(groups * 3 + [string.ascii_lowercase])
        replacement = choose(alternatives) + choose([""] * 8 + [character])
        return replacement.title() if character.isupper() else replacement


def generate_date(rng: random.Random, language: str, words: list[str]) -> list[str]:
    """Return the words of a date in `language`, with a capitalized one of `words` as its city.

    A language without month names uses the Latin ones.
    """
    choose = rng.choice
    month = choose(choose(MONTHS.get(language, MONTHS["la"]).split()).split("/"))
    month = choose([month, month, month.title(), month.title(), month[:3].title() + choose(".: ")])
    month = choose(["7bre", "8bre", "9bris", "Xbre"]) if rng.random() < 0.04 else month
    day = choose([str(rng.randint(1, 31))] * 9 + [choose(["XII", "xxiij", "IV", "XXVI"])])
    city = choose([word for word in words if word.istitle() and word.isalpha()] or ["Roma"])
    template = choose(DATE_FORMATS.get(language, []) * 2 + GENERIC_DATE_FORMATS) + choose(
        ["", "", "."]
    )
    return template.format(city=city, day=day, month=month, year=rng.randint(*YEAR_RANGE)).split()


class WrapStyle(NamedTuple):
    """How fragments are joined into lines."""

    line_width: int  # characters on the page
    cipher_expansion: int  # typed characters of ciphertext for each one on the page
    missing_space_probability: float  # between ciphertext and cleartext
    word_split_probability: float  # at a line end
    hyphen: str  # after the first half of a split word
    line_filler: str  # after ciphertext at a line end


class DocumentGenerator:
    """The random choices of one document, which `generate_lines` makes once."""

    def __init__(
        self, rng: random.Random, passages: Passages, language: str, symbol_set: str, is_noisy: bool
    ) -> None:
        self.rng, self.passages, self.language = rng, passages, language
        self.symbol_set, self.is_noisy = symbol_set, is_noisy
        choose = rng.choice
        self.words = choose(passages[language])[: choose([15, 40, 100, 160, 320])]
        plaintext = normalize_text(" ".join(self.words), language)
        self.ciphertext_writer = CiphertextWriter(rng, symbol_set, plaintext)
        self.cleartext_writer = CleartextWriter(rng, is_noisy)
        self.layout = choose(LAYOUTS)
        self.second_language = (
            choose(["la", "la", "fr", choose(list(passages))]) if rng.random() < 0.2 else None
        )
        # Registers and circulars repeat a few formulas.
        self.formulas = [
            choose(passages[language])[: choose([3, 5, 8, 12])] for _ in range(choose([1, 2, 4]))
        ]
        self.is_formulaic = rng.random() < 0.1
        self.paragraphs: list[list[Fragment]] = []

    def generate_lines(self) -> list[TaggedLine]:
        """Return the lines of the document and their cleartext spans."""
        self._add_page_marker()
        self._add_frame_lines()
        self._add_body()
        self._add_page_marker()
        self._add_frame_lines()
        self._add_page_marker()
        style = self._choose_wrap_style()
        lines = [
            line
            for paragraph in self.paragraphs
            for line in wrap_fragments(self.rng, paragraph, style)
        ]
        return lines or [("1 2 3", [])]

    def _transcribe_cleartext(
        self, words: list[str], language: str | None = None
    ) -> list[Fragment]:
        typed_words = self.cleartext_writer.transcribe_words(words)
        return [(word + " ", language or self.language) for word in typed_words]

    def _add_page_marker(self) -> None:
        """Sometimes add a page number or a ruled line, neither of which is cleartext."""
        rng = self.rng
        if rng.random() < 0.1:
            page_number, rule = str(rng.randint(1, 300)), rng.choice("_-—=") * rng.randint(3, 30)
            self.paragraphs += [[(rng.choice([page_number, page_number, rule]), None)], []]

    def _add_frame_lines(self) -> None:
        """Add up to three lines with a date, a phrase, names, a year or a reference number."""
        rng, choose = self.rng, self.rng.choice
        for _ in range(choose([0, 1, 1, 2, 3]) if self.layout != "none" else 0):
            passage = choose(self.passages[self.language])
            names = [word for word in passage if word.istitle()] or passage
            year = [str(rng.randint(*YEAR_RANGE)) + choose(["", "."])]
            reference = [choose(["N.", "No", "N:", "Nr.", "fol."]), str(rng.randint(1, 200))]
            options = [generate_date(rng, self.language, passage)] * 4
            options += [passage[: choose([1, 2, 3, 5, 8])]] * 3
            options += [names[: choose([1, 2, 3])]] * 2
            options.append(choose([year, year, reference]))
            self.paragraphs.append(self._transcribe_cleartext(choose(options)))

    def _add_body(self) -> None:
        """Add the passage, in alternating runs of cleartext and ciphertext."""
        choose, draw, layout = self.rng.choice, self.rng.random, self.layout
        self.paragraphs.append([])
        cleartext_lengths, ciphertext_lengths = RUN_LENGTHS.get(layout, SINGLE_RUN_LENGTHS)
        is_cleartext = layout == "all" or (layout in ("blocks", "mixed", "most") and draw() < 0.5)
        start = 0
        while start < len(self.words):
            end = start + choose(cleartext_lengths if is_cleartext else ciphertext_lengths)
            if is_cleartext:
                self.paragraphs[-1] += self._generate_cleartext_run(self.words[start:end])
            else:
                texts = self.ciphertext_writer.encrypt_words(self.words[start:end], self.language)
                self.paragraphs[-1] += [(text, None) for text in texts]
            start, is_cleartext = end, not is_cleartext
            if layout == "blocks" and draw() < 0.7:
                self.paragraphs.append([])
                self._add_page_marker()

    def _generate_cleartext_run(self, words: list[str]) -> list[Fragment]:
        """Return `words`, initials or formulas, perhaps with a foreign phrase or a date inside."""
        choose, draw = self.rng.choice, self.rng.random
        if self.is_noisy and self.layout in ("few", "mixed") and draw() < 0.06:
            initials = ".".join(word[0].upper() for word in words[:2] + self.words[:1])
            return [(initials + choose([". ", ". ", " "]), self.language)]
        if self.is_formulaic:
            words = [word for _ in range(1 + len(words) // 7) for word in choose(self.formulas)]
        insertion_index = self.rng.randint(0, len(words))
        fragments = self._transcribe_cleartext(words[:insertion_index])
        if self.second_language and draw() < 0.4:
            phrase = choose(self.passages[self.second_language])[: choose([3, 5, 8, 15])]
            fragments += self._transcribe_cleartext(phrase, self.second_language)
        if draw() < 0.06:
            fragments += self._transcribe_cleartext(
                generate_date(self.rng, self.language, self.words)
            )
        return fragments + self._transcribe_cleartext(words[insertion_index:])

    def _choose_wrap_style(self) -> WrapStyle:
        choose = self.rng.choice
        # Without a space, letters of the cipher could not be told from those of a word.
        has_letters = "letters" in self.symbol_set or self.symbol_set == "sign names"
        return WrapStyle(
            line_width=choose([35, 50, 60, 75, 90]),
            cipher_expansion=choose([1, 2]) if self.ciphertext_writer.has_spaced_symbols else 1,
            missing_space_probability=choose([0] * 5 + [0.3, 1]) * (not has_letters),
            word_split_probability=choose([0, 0, 0.15, 0.4]),
            hyphen=choose(["-", "-", "=", ""]),
            line_filler=choose([""] * 8 + ["=", "-"]),
        )


def wrap_fragments(
    rng: random.Random, fragments: list[Fragment], style: WrapStyle
) -> Iterator[TaggedLine]:
    """Yield the lines of one paragraph of `fragments`."""
    text, spans, width, previous_language = "", list[CleartextSpan](), 0.0, None
    stack = fragments[::-1]
    while stack:
        fragment, language = stack.pop()
        width += len(fragment) / (1 if language else style.cipher_expansion)
        is_full = width >= style.line_width
        if (
            is_full
            and language
            and len(fragment) > 5
            and rng.random() < style.word_split_probability
        ):
            split_index = rng.randint(2, len(fragment) - 3)
            stack.append((fragment[split_index:], language))
            fragment = fragment[:split_index] + style.hyphen
        if text and bool(language) != bool(previous_language):
            text = text.rstrip() + " " * (rng.random() >= style.missing_space_probability)
        if language:
            start = spans.pop().start if text and language == previous_language else len(text)
            spans.append(CleartextSpan(start, len(text) + len(fragment.rstrip()), language))
        text, previous_language = text + fragment, language
        if is_full or not stack:
            yield (text + style.line_filler * (is_full and not language)).rstrip(), spans
            text, spans, width = "", [], 0.0


def generate_documents(
    passages: Passages, count: int, seed: int, *, is_noisy: bool = True, is_uniform: bool = False
) -> Iterator[GoldDocument]:
    """Yield `count` documents, cycling through the languages of `passages`.

    `is_noisy` adds abbreviations and errors. `is_uniform` makes all symbol sets equally probable.
    """
    rng, languages = random.Random(seed), list(passages)
    weights = None if is_uniform else list(SYMBOL_SET_WEIGHTS.values())
    for index in range(count):
        language = languages[index % len(languages)]
        (symbol_set,) = rng.choices(list(SYMBOL_SET_WEIGHTS), weights)
        lines = DocumentGenerator(rng, passages, language, symbol_set, is_noisy).generate_lines()
        yield GoldDocument(f"{language}-{index}", *zip(*lines, strict=True), symbol_set)
