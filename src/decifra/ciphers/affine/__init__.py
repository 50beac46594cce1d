"""Caesar, Atbash and affine ciphers, and letters written as their numbers."""
