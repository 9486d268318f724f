"""The scenes of examples/dataset.py, built by episodes and by scripts without a pool."""

import random
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import churn
from bpy.types import Object
from churn import Parts
from mathutils import Euler, Matrix
from measure import SAMPLES, Figures, compared, cpu_time, data_blocks, in_turns, megabytes, new_file

import prefab_pool as pp

sys.path.append(str(Path(__file__).resolve().parent.parent / "examples"))
import dataset_scene

Build = Callable[[int], None]

MODELS = ("alien.glb", "Fox.glb", "kenney_vehicle-motorcycle.glb")
PROPS = dict.fromkeys(MODELS, 0.0)


def _import(name: str) -> Parts:
    bpy.ops.import_scene.gltf(filepath=str(SAMPLES / name))
    return sorted(bpy.context.selected_objects, key=lambda obj: obj.parent is not None)


def place(root: Object, location: Any, rotation: Any) -> None:
    root.matrix_basis = Matrix.LocRotScale(location, Euler(rotation), None)


def _importing(*, once: bool) -> Build:
    """With `once`, a file is imported once a scene, and copied for its other props."""

    def build(seed: int) -> None:
        bpy.data.batch_remove(bpy.data.objects)
        bpy.data.orphans_purge(do_recursive=True)
        loaded = {}
        for key, placement in dataset_scene.layout(random.Random(seed), PROPS):
            parts = churn.copy_hierarchy(loaded[key]) if key in loaded else _import(key)
            if once:
                loaded.setdefault(key, parts)
            place(parts[0], **placement)
        bpy.context.view_layer.update()

    return build


def _copying() -> Build:
    loaded = {key: _import(key) for key in MODELS}
    churn.shelve(bpy.data.objects)

    def build(seed: int) -> None:
        bpy.data.batch_remove(bpy.context.scene.objects)
        for key, placement in dataset_scene.layout(random.Random(seed), PROPS):
            place(churn.copy_hierarchy(loaded[key])[0], **placement)
        bpy.context.view_layer.update()

    return build


def episodes(**settings: Any) -> Build:
    for key in MODELS:
        pp.get_pool(key, SAMPLES / key, **settings)

    def build(seed: int) -> None:
        with pp.episode(seed) as episode:
            for key, placement in dataset_scene.layout(episode.random, PROPS):
                pp.spawn(key, **placement)
            bpy.context.view_layer.update()

    return build


def _times(prepare: Callable[[], Build]) -> list[float]:
    new_file()
    build = prepare()
    return [cpu_time(build, seed) for seed in range(25)][5:]


def building() -> Figures:
    """Building and evaluating a scene of 10 to 20 props from three glTF files."""
    if not all((SAMPLES / name).exists() for name in MODELS):
        print(f"Skipped: set SAMPLES to a folder with {', '.join(MODELS)}.", file=sys.stderr)
        return
    ways = {
        "importing": partial(_importing, once=False),
        "importing once a scene": partial(_importing, once=True),
        "copying": _copying,
        "episodes": episodes,
        "warm episodes": partial(episodes, warm=True),
    }
    medians = in_turns({name: partial(_times, way) for name, way in ways.items()})
    yield from compared(medians, "importing")
    for name in ("importing once a scene", "copying"):
        yield f"episodes, times as fast as {name}", medians[name] / medians["episodes"]


def level_memory() -> Figures:
    """500 scenes of the dataset example, settled and rendered, after 50 of warm-up."""
    dataset_scene.prepare.cache_clear()
    for seed in range(550):
        if seed == 50:
            memory, blocks = megabytes(), data_blocks()
            made = sum(pool.stats.created for pool in pp.all_pools())
        dataset_scene.render(seed, files=(), size=32, samples=1)
    yield "memory, growth in %", (megabytes() / memory - 1) * 100
    yield "data-blocks, growth", data_blocks() - blocks
    yield "instances, growth", sum(pool.stats.created for pool in pp.all_pools()) - made
