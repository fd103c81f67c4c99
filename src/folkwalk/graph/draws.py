"""Random numbers that belong to ids, not to codes.

One more user or item shifts every later code. Drawn by code, it would change a whole hold-out and
every factor's start, and so a tenth of everyone's lists.
"""

import numpy as np

from folkwalk.kernels.jit import Array


def scrambled(hashes: Array, seed: int) -> Array:
    """64 random bits for each hash: SplitMix64's output function."""
    bits: Array = hashes + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def draws(hashes: Array, seed: int) -> Array:
    """A number from 0 to 1 for each hash."""
    return scrambled(hashes, seed) / 2.0**64
