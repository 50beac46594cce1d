"""One package for each cipher family, with its search and its encryption."""
