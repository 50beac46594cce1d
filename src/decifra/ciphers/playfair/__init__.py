"""The Playfair cipher."""
