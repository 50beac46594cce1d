"""Help text that shows each argument by its metavar."""

from typing import Any, override

from typer.core import TyperArgument, TyperCommand


class PlainHelpCommand(TyperCommand):
    """Prints `FILE...` where Typer would print `{FILE}...` and the Python type `<list[str]>`."""

    @override
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(metavar for metavar, _ in self._list_arguments())]

    @override
    def format_options(self, ctx: Any, formatter: Any) -> None:
        options = [
            record
            for parameter in self.get_params(ctx)
            if not isinstance(parameter, TyperArgument)
            and (record := parameter.get_help_record(ctx))
        ]
        for title, records in (("Arguments", self._list_arguments()), ("Options", options)):
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)

    def _list_arguments(self) -> list[tuple[str, str]]:
        """Return the metavar and the help text of each positional argument."""
        return [
            (f"{argument.metavar}{'' if argument.nargs == 1 else '...'}", argument.help or "")
            for argument in self.params
            if isinstance(argument, TyperArgument)
        ]
