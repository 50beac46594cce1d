"""Language models: corpus counts, their file format, derived cost tables, and the registry."""
