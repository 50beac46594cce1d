"""Turn a transcription of a historical cipher into a reading.

The imports are lazy, so that the command line starts without NumPy and Numba.
"""

lazy from decifra.api.alignment import Alignment, Conflict, Contradiction, align, align_together
lazy from decifra.api.analysis import Analysis, analyse
lazy from decifra.api.cleartext import Detection, detect
lazy from decifra.api.conversion import Conversion, convert
lazy from decifra.api.decoding import Decoding, decode
lazy from decifra.api.edition import create_edition, save_edition_text
lazy from decifra.api.encryption import Encryption, encrypt
lazy from decifra.api.key_tools import KeyComparison, KeyLayout, compare, lay_out_key
lazy from decifra.api.matching import Archive, KeyMatch, Matching, group_letters, match
lazy from decifra.api.misfit_spans import MisfitSpan
lazy from decifra.api.repairs import repair
lazy from decifra.api.solution import KeyContradiction, Progress, Solution
lazy from decifra.api.solve import solve, solve_together
lazy from decifra.api.tags import Evaluation, TagCheck, check_tags, evaluate
lazy from decifra.api.training import ModelInfo, list_models, train
lazy from decifra.api.validation import validate
lazy from decifra.api.validation_result import Validation
lazy from decifra.decoding.results import TokenValue
lazy from decifra.documents import parse_document, read_document
lazy from decifra.edition import Edition, TextEdit
lazy from decifra.errors import DecifraError
lazy from decifra.reports.edition_formats import export_edition
lazy from decifra.reports.exporters import export
lazy from decifra.reports.html_report import html_report
lazy from decifra.study.runner import Study, run_study

__all__ = [
    "Alignment",
    "Analysis",
    "Archive",
    "Conflict",
    "Contradiction",
    "Conversion",
    "DecifraError",
    "Decoding",
    "Detection",
    "Edition",
    "Encryption",
    "Evaluation",
    "KeyComparison",
    "KeyContradiction",
    "KeyLayout",
    "KeyMatch",
    "Matching",
    "MisfitSpan",
    "ModelInfo",
    "Progress",
    "Solution",
    "Study",
    "TagCheck",
    "TextEdit",
    "TokenValue",
    "Validation",
    "align",
    "align_together",
    "analyse",
    "check_tags",
    "compare",
    "convert",
    "create_edition",
    "decode",
    "detect",
    "encrypt",
    "evaluate",
    "export",
    "export_edition",
    "group_letters",
    "html_report",
    "lay_out_key",
    "list_models",
    "match",
    "parse_document",
    "read_document",
    "repair",
    "run_study",
    "save_edition_text",
    "solve",
    "solve_together",
    "train",
    "validate",
]
