"""The option `--repair`, whose argument is a rule or a file of rules."""

from collections.abc import Iterator
from pathlib import Path

from decifra.errors import DecifraError
from decifra.files import read_text
lazy from decifra.api.repairs import repair
lazy from decifra.api.sources import Source
lazy from decifra.documents.repair_rules import parse_repair_rules


def load_repair_rules(arguments: list[str] | None, encoding: str | None = None) -> list[str]:
    """Return the validated rules of `arguments`. An argument without `=` is a file's path."""
    rules = [
        rule
        for argument in arguments or []
        for rule in ([argument] if "=" in argument else _read_rule_file(Path(argument), encoding))
    ]
    return list(map(str, parse_repair_rules(rules))) if rules else []


def repair_source(source: Source, rules: list[str], encoding: str | None = None) -> Source:
    """Return the document of `source` with `rules` attached, or `source` if no option applies."""
    return repair(source, rules, encoding=encoding) if rules or encoding is not None else source


def _read_rule_file(path: Path, encoding: str | None) -> Iterator[str]:
    """Yield each line of the file that is not blank or a comment: `# ` and text without `=`."""
    if not path.exists():
        raise DecifraError(f"--repair {path}: neither a rule such as 17=11 nor an existing file")
    for line_number, line in enumerate(read_text(path, encoding).splitlines(), 1):
        if not line.strip() or (line.split()[0] == "#" and "=" not in line):
            continue
        try:
            parse_repair_rules(line)
        except DecifraError as error:
            raise DecifraError(f"{path}, line {line_number}: {error}") from None
        yield line
