"""The part of dataset.py that needs Blender: filling, labelling and rendering one scene."""

import json
import math
import random
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
import stage
from bpy.types import Object

import prefab_pool as pp

# The height at which each prop starts, by its key.
Props = dict[str, float]

PLACES = [(x * 1.5, y * 1.5) for x in range(-2, 3) for y in range(-2, 3)]
SHAPES = {
    "crate": ("cube", (0.6, 0.35, 0.12), {"size": 0.9}),
    "barrel": ("cylinder", (0.1, 0.3, 0.7), {"radius": 0.4, "depth": 1}),
    "cone": ("cone", (0.9, 0.25, 0.03), {"radius1": 0.5, "depth": 1}),
    "monkey": ("monkey", (0.2, 0.6, 0.2), {"size": 1}),
}


def add_rigid_body(obj: Object, kind: str) -> Object:
    bpy.context.view_layer.objects.active = obj
    bpy.ops.rigidbody.object_add(type=kind)
    return obj


@lru_cache(maxsize=1)
def prepare(files: tuple[str, ...], size: int, samples: int) -> Props:
    """Set the file up, once in each process."""
    floor = stage.new_scene((7, -10, 9), (0, 0, 0), (size, size), samples)
    if files:
        pp.set_budget(files=50)
        pools = (pp.get_pool(Path(path).name, path, size=1.3) for path in files)
        return {pool.key: -pool.bounds[0].z for pool in pools}
    add_rigid_body(floor, "PASSIVE")
    for key, (primitive, color, dimensions) in SHAPES.items():
        prop = stage.shape(key, primitive, stage.paint(key, color), **dimensions)
        pp.get_pool(key, stage.shelve(add_rigid_body(prop, "ACTIVE")))
    return dict.fromkeys(SHAPES, 1.5)


def layout(pick: random.Random, props: Props) -> Iterator[tuple[str, dict[str, Any]]]:
    """The key and the placement of each prop of a scene."""
    for x, y in pick.sample(PLACES, pick.randint(10, 20)):
        key = pick.choice(sorted(props))
        turn = (0, 0, pick.uniform(0, math.tau))
        yield key, {"location": (x, y, props[key]), "rotation": turn}


def without_text(png: bytes) -> bytes:
    """A PNG without its text chunks, which hold the date and the render time."""
    kept, position = [png[:8]], 8
    while position < len(png):
        end = position + 12 + int.from_bytes(png[position : position + 4])
        if png[position + 4 : position + 8] != b"tEXt":
            kept.append(png[position:end])
        position = end
    return b"".join(kept)


def render(seed: int, files: Sequence[str], size: int, samples: int) -> tuple[bytes, bytes]:
    """The picture and the labels of one scene, as the bytes of a PNG and of a JSON file."""
    props = prepare(tuple(files), size, samples)
    picture = Path(bpy.app.tempdir, "scene.png")
    with pp.episode(seed) as episode:
        for key, placement in layout(episode.random, props):
            if not files:
                placement["rotation"] = [episode.random.uniform(0, math.tau) for _ in "xyz"]
            pp.spawn(key, **placement)
        if not files:
            episode.settle(frames=60)
        labels = json.dumps({"seed": seed, "objects": episode.manifest()}, indent=1)
        stage.render(picture)
    return without_text(picture.read_bytes()), labels.encode()
