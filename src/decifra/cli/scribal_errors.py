"""The list of likely scribal errors that `solve` and `decode` print below a reading."""

lazy from decifra.api.edition import find_result_model
lazy from decifra.decoding.results import Decipherment
lazy from decifra.edition.scribal_errors import find_scribal_errors
lazy from decifra.reports.edition_lists import SCRIBAL_ERRORS_HEADING, describe_scribal_error

_MAX_TOKEN_COUNT = 20_000  # In a longer text the search would delay the reading by seconds.
_MAX_LISTED_ERRORS = 10


def format_scribal_errors(result: Decipherment) -> str:
    """Return the first likely errors of `result` under a heading, or nothing if it has none."""
    model = find_result_model(result)
    if model is None:
        return ""
    if len(result.tokens) > _MAX_TOKEN_COUNT:
        return "`decifra edition` lists the likely errors of the scribe in a text of this length."
    errors = find_scribal_errors(result, model)
    lines = [describe_scribal_error(result, error) for error in errors[:_MAX_LISTED_ERRORS]]
    if len(errors) > _MAX_LISTED_ERRORS:
        lines.append(f"and {len(errors) - len(lines):,} more, which `decifra edition` lists")
    return "\n  ".join([SCRIBAL_ERRORS_HEADING, *lines]) if errors else ""
