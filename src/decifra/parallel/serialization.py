"""Pickle functions and items for workers, together with the language models bound to them."""

import hashlib
import io
import pickle
import tempfile
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, override

from decifra.atomic_write import write_atomically
from decifra.models.model import LanguageModel
from decifra.models.registry import SHIPPED_DIRECTORY
from decifra.models.storage import MODEL_SUFFIX, ModelFile, Period, open_model_file


def serialize_value(value: object) -> bytes:
    """Pickle `value`. A user's model is included as its file's bytes, a shipped one by name."""
    payload = io.BytesIO()
    _ModelPickler(payload, pickle.HIGHEST_PROTOCOL).dump(value)
    return payload.getvalue()


@lru_cache(maxsize=2)
def deserialize_function(payload: bytes) -> Callable[[Any], Any]:
    """Unpickle a function. It is cached, so that it keeps its state from one item to the next."""
    function: Callable[[Any], Any] = pickle.loads(payload)
    return function


def call_serialized_function(function_payload: bytes, item_payload: bytes) -> Any:
    """Call the function in `function_payload` on the item in `item_payload`."""
    return deserialize_function(function_payload)(pickle.loads(item_payload))


class _ModelPickler(pickle.Pickler):
    """Pickles models so that they open on a worker that cannot read the client's files."""

    @override
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, LanguageModel):
            weights = tuple(value.weights.items())
            return _restore_model, (value.name, value.file, weights, value.period, value.order)
        if isinstance(value, ModelFile):
            if value.path.parent == SHIPPED_DIRECTORY:
                return _open_shipped_file, (value.path.name,)
            return _open_received_file, (value.path.read_bytes(),)
        return NotImplemented


@cache  # The solver retains each model that it has used, so a worker must create it only once.
def _restore_model(
    name: str,
    file: ModelFile,
    weights: tuple[tuple[Period, float], ...],
    period: Period | None,
    order: int | None,
) -> LanguageModel:
    return LanguageModel(name, file, dict(weights), period, order)


def _open_shipped_file(file_name: str) -> ModelFile:
    return open_model_file(SHIPPED_DIRECTORY / file_name)


def _open_received_file(content: bytes) -> ModelFile:
    file_name = hashlib.sha256(content).hexdigest() + MODEL_SUFFIX
    path = Path(_get_received_directory().name) / file_name
    if not path.exists():
        write_atomically(path, content)
    return open_model_file(path)


@cache
def _get_received_directory() -> tempfile.TemporaryDirectory[str]:
    """Return the directory that holds received model files until this process ends."""
    return tempfile.TemporaryDirectory(prefix="decifra-", ignore_cleanup_errors=True)
