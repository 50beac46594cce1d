"""Priors on substitution keys. Costs are in units of 1/COST_PER_NAT nats unless stated."""
