"""The steps after a search, which check its result against the text."""
