"""Multi-start key search that knows no cipher family.

A family implements the interfaces in `protocols`. All costs in this package are description lengths
in nats, and all work is counted in the steps of `budget.SearchBudget`.
"""
