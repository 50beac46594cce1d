"""The words of dates, which are too rare in the corpora to be learned from them."""

import re
import unicodedata
from enum import IntEnum
from functools import cache
from itertools import compress, count, product, repeat

# The twelve months in order, in the grammatical form of a date. Slashes separate spellings.
MONTHS = {
    "cs": "ledna února března dubna května/máje června července srpna září října listopadu"
    " prosince",
    "da": "januar/januarij februar/februarij marts/martij april maj/maij juni/junij juli/julij"
    " august september oktober/october november december",
    "de": "januar/jänner/jenner februar/hornung märz/mertz april/aprill mai/may juni/juny"
    " juli/july august september oktober/october november dezember/december",
    "el": "ιανουαριου φεβρουαριου μαρτιου απριλιου μαιου ιουνιου ιουλιου αυγουστου σεπτεμβριου"
    " οκτωβριου νοεμβριου δεκεμβριου",
    "en": "january february march april/aprill may june july august september october november"
    " december",
    "es": "enero/henero febrero/hebrero marzo/março abril mayo junio julio agosto"
    " septiembre/setiembre octubre/otubre noviembre diciembre/deziembre",
    "fr": "janvier février/febvrier mars avril/apvril mai/may juin/juing juillet août/aoust"
    " septembre octobre novembre décembre",
    "hu": "január február március április május június július augusztus szeptember október"
    " november december",
    "is": "janúar febrúar mars apríl maí júní júlí ágúst september október nóvember desember",
    "it": "gennaio/gennaro/genaro febbraio/febraro marzo aprile maggio giugno luglio agosto"
    " settembre ottobre novembre dicembre/decembre",
    "la": "ianuarii/januarii februarii martii aprilis maii/maji iunii/junii iulii/julii augusti"
    " septembris octobris novembris/nouembris decembris",
    "nl": "januari/january/januarij februari/february/februarij maart/maert april mei/mey"
    " juni/juny/junij juli/july/julij augustus september october november december",
    "pl": "stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października"
    " listopada grudnia",
    "pt": "janeiro fevereiro março abril maio/mayo junho julho agosto setembro outubro novembro"
    " dezembro",
    "ru": "января/генваря февраля марта апреля мая июня июля августа сентября октября ноября"
    " декабря",
    "sl": "januarja februarja marca aprila maja junija julija avgusta septembra oktobra novembra"
    " decembra",
    "sv": "januari februari mars april maj juni juli augusti september oktober november december",
}


class DatePart(IntEnum):
    """The role that a word can have in a date."""

    OTHER = 0
    MONTH = 1
    DAY = 2
    YEAR = 3
    ROMAN_NUMERAL = 4


_MONTH_PREFIX = -1  # an abbreviated month or an ordinary word; `classify_date_parts` decides
_MONTH_PREFIX_LENGTHS = range(3, 7)
_MARKS = re.compile("[?_^{}.,:;()\u0300-\u036f]")
_ORDINAL_SUFFIXES = (
    *("", "st", "nd", "rd", "th", "d", "e", "er", "me", "ten", "den", "ter", *"oa°º"),
    *("ste", "die", "dje", "de", "te", "nde"),  # Danish: 1ste, 3die, 4de, 5te, 7nde
)


def list_month_names(language: str) -> list[str]:
    """Return every spelling of each month in `language`, or none if `MONTHS` lacks it."""
    return MONTHS.get(language, "").replace("/", " ").split()


def classify_date_parts(words: list[str]) -> list[int]:
    """Return the `DatePart` value of each of `words`.

    An abbreviated month must start with a capital, or end in a period or a colon.
    """
    forms = _strip_marks("\n".join(words)).split("\n")
    parts = list(map(_build_date_part_index().get, forms, repeat(DatePart.OTHER.value)))
    for index in compress(count(), map(_MONTH_PREFIX.__eq__, parts)):
        is_abbreviation = words[index][0].isupper() or words[index][-1] in ".:"
        parts[index] = DatePart.MONTH if is_abbreviation else DatePart.OTHER
    return parts[: len(words)]


def _strip_marks(text: str) -> str:
    """Return `text` in lower case, without accents, punctuation and transcribers' marks."""
    return _MARKS.sub("", unicodedata.normalize("NFD", text.lower()))


@cache
def _build_date_part_index() -> dict[str, int]:
    """Return a map from a word without marks to its `DatePart` value or `_MONTH_PREFIX`."""
    units = ["", "i", "ii", "iii", "iiii", "iv", "v", "vi", "vii", "viii", "ix"]
    units += [unit[:-1] + "j" for unit in units if unit.endswith("i")]
    tens = ["", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"]
    hundreds = ["", "mcccc", "md", "mdc", "mdcc", "mdccc"]
    numerals = ["".join(digits) for digits in product(hundreds, tens, units)]
    days = [f"{day:0{width}}" for day in range(1, 32) for width in (1, 2)]
    years = [*map(str, range(1300, 2000)), *(f"{decade}*" for decade in range(130, 200))]
    months = _strip_marks(
        " ".join(name for code in MONTHS for name in list_month_names(code))
    ).split()
    month_prefixes = {name[:length] for name in months for length in _MONTH_PREFIX_LENGTHS}
    numbered_months = product(["7", "8", "9", "10", "x"], ["br", "bre", "bris", "ber", "bro"])
    return (
        {numeral: DatePart.ROMAN_NUMERAL.value for numeral in numerals if len(numeral) > 1}
        | dict.fromkeys(map("".join, product(days, _ORDINAL_SUFFIXES)), DatePart.DAY.value)
        | dict.fromkeys(years, DatePart.YEAR.value)
        | dict.fromkeys(month_prefixes, _MONTH_PREFIX)
        | dict.fromkeys([*months, *map("".join, numbered_months)], DatePart.MONTH.value)
    )
