"""Compiled inner loops of the substitution solver, and the arrays that they work on."""
