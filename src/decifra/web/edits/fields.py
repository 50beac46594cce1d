"""The validated field types of requests."""

from typing import Annotated

from pydantic import BaseModel, Field

from decifra.web.state import ItemId

MAX_FIELD_LENGTH = 200

type ShortText = Annotated[str, Field(max_length=MAX_FIELD_LENGTH)]
type Index = Annotated[int, Field(ge=0)]
type LanguageCode = Annotated[str, Field(pattern="^[a-z]{2}$")]


class TextRequest(BaseModel):
    """A request that concerns the text `text_id`, by default the first."""

    text_id: ItemId | None = None
