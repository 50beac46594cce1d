"""Edits of keys: the cells of the current key's grid, and new keys made from existing ones."""

from typing import Literal

from pydantic import BaseModel

from decifra.decoding.names import parse_named_value
from decifra.keys import format_key
from decifra.keys.comparison import Preference
from decifra.web.edits.fields import ShortText
from decifra.web.project import Project
from decifra.web.project_key import check_pins_apply, compare_keys, require_current_key
from decifra.web.state import ProjectState
from decifra.web.uploads import add_key


class AssignCodes(BaseModel):
    """Pins each code of `values`, and takes each of `removed_codes` out of its cell.

    A removed code loses its pin or, if it has none, is pinned as unknown.
    """

    kind: Literal["assign_codes"]
    values: dict[ShortText, ShortText]
    removed_codes: list[ShortText] = []

    def apply(self, project: Project, state: ProjectState) -> str:
        check_pins_apply(project, state)
        for code in self.removed_codes:
            if code in state.pins:
                del state.pins[code]
            else:
                state.pins[code] = None
        state.pins |= {code: parse_named_value(value) for code, value in self.values.items()}
        return "edit the key"


class SaveKey(BaseModel):
    """Adds a copy of the current key to the project's keys."""

    kind: Literal["save_key"]

    def apply(self, project: Project, state: ProjectState) -> str:
        return add_key(project, state, "Saved key", format_key(require_current_key(project, state)))


class MergeKeys(BaseModel):
    """Adds the union of two keys. A conflicting code that is not in `choices` gets both values."""

    kind: Literal["merge_keys"]
    first: ShortText
    second: ShortText
    choices: dict[ShortText, Preference] = {}

    def apply(self, project: Project, state: ProjectState) -> str:
        key = compare_keys(project, state, self.first, self.second).merge(self.choices)
        return add_key(project, state, "Merged key", format_key(key))
