"""The edits that the front end can request, as commands that `kind` selects.

Each `apply` method modifies `state` in place, writes any new blobs to `project`, and returns
the label of the step for the undo history.
"""

from typing import Annotated

from pydantic import Field

from decifra.web.edits.items import ChangeSettings, MoveImage, RemoveItem, SetPlaintext
from decifra.web.edits.keys import AssignCodes, MergeKeys, SaveKey
from decifra.web.edits.sources import ReplaceSource, RetagCleartext, SetRepairs, TagCleartext
from decifra.web.edits.values import EmendToken, GuessWords, PinCode, ReviseReading, UnpinCodes

type Edit = Annotated[
    PinCode
    | UnpinCodes
    | GuessWords
    | EmendToken
    | ReviseReading
    | AssignCodes
    | MergeKeys
    | SaveKey
    | SetRepairs
    | TagCleartext
    | RetagCleartext
    | ReplaceSource
    | SetPlaintext
    | MoveImage
    | ChangeSettings
    | RemoveItem,
    Field(discriminator="kind"),
]
