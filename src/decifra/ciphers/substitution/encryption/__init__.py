"""Key generation and encryption for substitution ciphers, for practice, tests and studies."""
