"""Vigenère, Beaufort, Porta, Gronsfeld, autokeys, and periodic mixed alphabets."""
