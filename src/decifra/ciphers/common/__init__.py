"""What the families with a key in a form of its own share: keys, scoring and assessment."""
