"""The random numbers of shots. Each varied value has a stream of its own."""

import zlib
from dataclasses import dataclass

import numpy as np

from ..geometry.rows import Floats, Ints


@dataclass(frozen=True)
class RandomStreams:
    """A number for each of `count` shots. More shots leave those of the first alone."""

    seed: int
    count: int
    event: int = 0
    """Its number from 1, or 0 for the emitter's own shots."""

    def entropy(self, stream: str) -> tuple[int, int, int]:
        return self.seed, self.event, zlib.crc32(stream.encode())

    def roll(self, stream: str) -> Floats:
        """Return numbers from 0 to 1."""
        return np.random.default_rng(self.entropy(stream)).random(self.count)

    def less(self, stream: str, amount: float) -> Floats:
        """Return factors from 1 down to `1 - amount`, as Blender's particles have."""
        return 1 - amount * self.roll(stream)

    def below(self, stream: str, limit: int) -> Ints:
        return (self.roll(stream) * limit).astype(np.int64)
