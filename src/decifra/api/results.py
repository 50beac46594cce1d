"""The base class of the API's decipherment results."""

from dataclasses import dataclass

from decifra.decoding.results import Decipherment
lazy from decifra.reports.interlinear import render_notebook_view


@dataclass(frozen=True)
class DisplayableDecipherment(Decipherment):
    """A decipherment that Jupyter displays.

    It is separate from `Decipherment` because `decifra.reports` imports that class.
    """

    def _repr_html_(self) -> str:
        """Return the interlinear HTML view, with each symbol above its value."""
        return render_notebook_view(self)
