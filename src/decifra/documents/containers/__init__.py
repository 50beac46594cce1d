"""Readers that extract the text of structured files, and the refusal of other markup."""
