"""Places for many spawns."""

import math
import random

from mathutils import Vector


def on_disc(centre: Vector, radius: float, count: int, seed: int) -> list[Vector]:
    generator = random.Random(seed)
    polar = [(generator.uniform(0, math.tau), math.sqrt(generator.random())) for _ in range(count)]
    return [centre + Vector((math.cos(a), math.sin(a), 0)) * reach * radius for a, reach in polar]
