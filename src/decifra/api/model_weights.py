"""The prior probabilities of the languages in which a cipher may be written."""

from collections.abc import Sequence

from decifra.documents import Ciphertext, Document
from decifra.models.model import LanguageModel

# A language's prior weight is its relative number of restarts. Most surviving ciphers are in the
# first six, and a language that the transcription names is far more probable still.
_LANGUAGE_WEIGHTS = dict.fromkeys(["de", "fr", "it", "la", "es", "en"], 4.0) | {
    "el": 0.5,
    "is": 0.5,
}
_DEFAULT_LANGUAGE_WEIGHT = 1.0
_NAMED_LANGUAGE_WEIGHT = 20.0
_MAX_NAMED_LANGUAGES = 2  # For each document.


def weigh_models(
    models: Sequence[LanguageModel], inputs: Sequence[Document | Ciphertext]
) -> dict[LanguageModel, float]:
    """Return the prior weight of each of `models`."""
    if len(models) == 1:
        return {models[0]: 1.0}
    documents = [item.document if isinstance(item, Ciphertext) else item for item in inputs]
    weights = _LANGUAGE_WEIGHTS | {
        language: _NAMED_LANGUAGE_WEIGHT
        for document in documents
        for language in document.languages[:_MAX_NAMED_LANGUAGES]
    }
    return {model: weights.get(model.language, _DEFAULT_LANGUAGE_WEIGHT) for model in models}
