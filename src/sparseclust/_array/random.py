"""The one source of random draws, which is always on the host."""

from numbers import Integral
from typing import TypeAlias

import numpy as np

Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None


def make_rng(random_state: Seed) -> np.random.Generator:
    """Return a generator of our own; NumPy's global one is neither read nor advanced."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1))
    seeded = isinstance(random_state, Integral) and int(random_state) >= 0
    if not (seeded or random_state is None or isinstance(random_state, np.random.Generator)):
        raise ValueError(
            "random_state must be None, an integer of at least 0 or a NumPy generator; "
            f"got {random_state!r}."
        )
    return np.random.default_rng(random_state)
