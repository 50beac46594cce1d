"""Parse the option `--pin`."""

from decifra.errors import DecifraError
lazy from decifra.decoding.names import parse_named_value


def parse_pins(arguments: list[str]) -> dict[str, str | None]:
    """Return the value of each symbol in the `SYMBOL=VALUE` `arguments` of `--pin`."""
    values: dict[str, str | None] = {}
    first_arguments: dict[str, str] = {}
    for argument in arguments:
        symbol, _, value_text = argument.rpartition("=")
        if not symbol:
            raise DecifraError(f"--pin {argument}: write SYMBOL=VALUE, such as 12=e")
        value = parse_named_value(value_text, parameter="--pin")
        first_argument = first_arguments.setdefault(symbol, argument)
        if values.setdefault(symbol, value) != value:
            raise DecifraError(
                f"the hints contradict each other: --pin {first_argument} and --pin {argument}"
            )
    return values
