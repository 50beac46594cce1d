"""Substitutions whose symbols are also reordered, including ADFGX and ADFGVX."""
