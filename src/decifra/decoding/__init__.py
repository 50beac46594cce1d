"""Decoding with a known key, and ranking an archive of keys against a text."""
