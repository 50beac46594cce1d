"""Format the CSV table that has one row for each attack."""

import csv
import io
from collections.abc import Mapping

from decifra.files import escape_spreadsheet_cell
from decifra.study.ciphers import StudyCipher
from decifra.study.scores import SolverScores
from decifra.study.store import Attack, AttackResult

_COLUMNS = (
    *("period", "length", "homophones", "cipher", "document"),
    *("solver", "model", "order"),
    *("correct", "accuracy", "point", "cost", "steps", "cpu_seconds"),
)
_FORMULA_PREFIXES = ("=", "+", "-", "@")


def format_attacks_csv(
    ciphers: list[StudyCipher],
    results: Mapping[Attack, AttackResult],
    all_scores: list[SolverScores],
) -> str:
    """Return `results` sorted by attack, so that the order does not depend on the workers."""
    points = _collect_points(all_scores)
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(_COLUMNS)
    for attack, result in sorted(results.items()):
        cipher = ciphers[attack.cipher_index]
        writer.writerow(
            [
                _escape_name(cipher.period),
                cipher.length,
                cipher.homophones,
                cipher.number,
                _escape_name(cipher.document),
                attack.solver,
                _escape_name(attack.model_name),
                attack.order,
                result.correct_count,
                round(100 * result.correct_count / cipher.length, 2),
                points.get(attack),  # empty until all models have attacked the cipher
                result.cost,
                result.step_count,
                result.cpu_seconds,
            ]
        )
    return buffer.getvalue()


def _collect_points(all_scores: list[SolverScores]) -> dict[Attack, int]:
    """Return the point, 0 or 1, of each attack on the ciphers that `all_scores` cover."""
    points = {}
    for scores in all_scores:
        orders = scores.design.settings.orders
        for cipher_index, cipher_points in zip(scores.cipher_indices, scores.points, strict=True):
            for model_name, row in zip(scores.model_names, cipher_points.tolist(), strict=True):
                for order, point in zip(orders, row, strict=True):
                    points[Attack(cipher_index, scores.solver, model_name, order)] = int(point == 1)
    return points


def _escape_name(name: str) -> str:
    """Escape only a formula, because scripts select rows by names such as `16th`."""
    return escape_spreadsheet_cell(name) if name.lstrip().startswith(_FORMULA_PREFIXES) else name
