"""Places for many spawns."""

import math
import random

import numpy as np
from mathutils import Vector

from ..blender.arrays import Floats as Floats


def on_disc(centre: Vector, radius: float, count: int, seed: int) -> Floats:
    generator = random.Random(seed)
    turns, areas = np.array([generator.random() for _ in range(2 * count)]).reshape(-1, 2).T
    angles, reach = turns * math.tau, np.sqrt(areas) * radius
    x, y, z = centre[:]
    return np.column_stack([x + np.cos(angles) * reach, y + np.sin(angles) * reach, z + 0 * reach])
