"""Tests of how well a finished reading fits its text, whichever search or key produced it."""
