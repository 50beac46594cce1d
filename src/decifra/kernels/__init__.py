"""Building blocks of compiled code: the JIT decorators, SIMD vectors and random numbers."""
