"""Normalization of historical spelling, languages and alphabets."""
