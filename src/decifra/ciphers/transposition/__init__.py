"""Columnar, double columnar, rail fence and route transpositions, and reversal."""
