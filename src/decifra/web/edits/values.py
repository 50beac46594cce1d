"""Edits of values: pins, guessed words, emendations and the reading as a text."""

from typing import Literal

from pydantic import BaseModel

from decifra.decoding.names import parse_named_value
from decifra.errors import DecifraError
from decifra.keys import NULL
from decifra.reports.interlinear import format_value
from decifra.web.editions import load_edition, store_revision
from decifra.web.edits.fields import Index, ShortText, TextRequest
from decifra.web.guessing import align_guess
from decifra.web.project import ConflictError, Project
from decifra.web.project_key import check_pins_apply
from decifra.web.state import Emendation, ProjectState, ProjectText, SegmentedText


class PinCode(BaseModel):
    """Fixes the value of `code` in every text. None is a code word."""

    kind: Literal["pin"]
    code: ShortText
    value: ShortText | None

    def apply(self, project: Project, state: ProjectState) -> str:
        check_pins_apply(project, state)
        value = state.pins[self.code] = parse_named_value(self.value)
        description = {None: "a code word", NULL: "a null"}.get(value) or format_value(value)
        return f"pin {self.code} as {description}"


class UnpinCodes(BaseModel):
    """Removes the pins of `codes`."""

    kind: Literal["unpin"]
    codes: list[ShortText]

    def apply(self, project: Project, state: ProjectState) -> str:
        for code in self.codes:
            state.pins.pop(code, None)
        return f"unpin {self.codes[0] if len(self.codes) == 1 else 'symbols'}"


class GuessWords(TextRequest):
    """Pins the codes from the token at `offset` onwards, so that they spell `words`."""

    kind: Literal["guess"]
    offset: Index
    words: ShortText

    def apply(self, project: Project, state: ProjectState) -> str:
        text = state.get_text(self.text_id)
        check_pins_apply(project, state)
        guessed_values = align_guess(project, state, text, self.offset, self.words)
        state.pins |= {code: value for _, value, code in guessed_values if code}
        return f"guess “{self.words}”"


class EmendToken(TextRequest):
    """Sets the value of the token at `offset` alone. None removes the emendation."""

    kind: Literal["emend"]
    offset: Index
    value: ShortText | None

    def apply(self, project: Project, state: ProjectState) -> str:
        text = state.get_text(self.text_id)
        segmented_text = project.read_model(SegmentedText, text.sheet)
        symbol, _ = segmented_text.get_symbol_and_code(segmented_text.find_token_index(self.offset))
        if self.value is None:
            text.emendations.pop(self.offset, None)
            return f"restore one {symbol}"
        if not self.value:
            raise DecifraError("An emendation needs a value. To delete the letter, type <NULL>.")
        value = parse_named_value(self.value)
        # The stored format has only strings, so an unknown value is stored as it is displayed.
        stored_value = format_value(None) if value is None else value
        text.emendations[self.offset] = Emendation(symbol=symbol, value=stored_value)
        return f"emend one {symbol}"


class ReadingBase(BaseModel):
    """The part of a state from which the text of the Reading tab was made."""

    text: ProjectText
    pins: dict[str, str | None]


class ReviseReading(TextRequest):
    """Records the differences between `reading` and the text that the user started from.

    That text is made from `base`, because a rerun may have changed letters in the meantime, and
    those must not become emendations. Without `base`, it is the current text.
    """

    kind: Literal["revise_reading"]
    reading: str
    base: ReadingBase | None = None

    def apply(self, project: Project, state: ProjectState) -> str:
        text = state.get_text(self.text_id)
        base = self.base or ReadingBase(text=text, pins=state.pins)
        edited_fields = {"id", "source", "emendations", "text_edits"}
        if base.text.model_dump(include=edited_fields) != text.model_dump(include=edited_fields):
            raise ConflictError("The text was edited elsewhere while you were typing.")
        edition = load_edition(project, state.model_copy(update={"pins": base.pins}), base.text)
        store_revision(project, text, edition, edition.revise_text(self.reading))
        return "edit the reading"
