"""The solver of the thesis's section 5.4; docs/study.md lists the choices made for it."""

lazy from decifra.ciphers.thesis.solver import run_thesis_solver

__all__ = ["run_thesis_solver"]
