# Building a scene in BlenderProc, by its own calls and by episodes: `nox -s blenderproc_benchmark`.
# BlenderProc wants its import first, before even a docstring.
import blenderproc as bproc  # isort: skip

import random
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object

import prefab_pool as pp

sys.path.append(str(Path(__file__).resolve().parent))
from measure import SAMPLES, compared, cpu_time, in_turns
from scenes import MODELS, PROPS, Build, dataset_scene, episodes, place


def _load(key: str) -> bproc.types.Entity:
    before = set(bpy.context.scene.objects)
    bproc.loader.load_obj(str(SAMPLES / key))
    root = next(o for o in bpy.context.selected_objects if not o.parent and o not in before)
    return bproc.types.Entity(root)


def _family(root: Object) -> list[Object]:
    return [root, *root.children_recursive]


def _loading() -> Build:
    def build(seed: int) -> None:
        bproc.clean_up()
        for key, placement in dataset_scene.layout(random.Random(seed), PROPS):
            place(_load(key).blender_obj, **placement)
        bpy.context.view_layer.update()

    return build


def _duplicating(*, linked: bool) -> Build:
    loaded, props = {key: _load(key) for key in MODELS}, []
    for obj in bpy.context.scene.objects:
        obj.hide_render = True

    def build(seed: int) -> None:
        bproc.object.delete_multiple(props, remove_all_offspring=True)
        props.clear()
        for key, placement in dataset_scene.layout(random.Random(seed), PROPS):
            props.append(loaded[key].duplicate(linked=linked))
            place(props[-1].blender_obj, **placement)
            for obj in _family(props[-1].blender_obj):
                obj.hide_render = False
        bpy.context.view_layer.update()

    return build


def _episodes_with_clean_up() -> Build:
    build = episodes()
    return lambda seed: (bproc.clean_up(), build(seed))


def _times(prepare: Callable[[], Build]) -> list[float]:
    pp.clear_all()
    bproc.clean_up()
    build = prepare()
    return [cpu_time(build, seed) for seed in range(25)][5:]


def main() -> None:
    if not all((SAMPLES / name).exists() for name in MODELS):
        sys.exit(f"Set SAMPLES to a folder with {', '.join(MODELS)}.")
    bproc.init()
    ways = {
        "clean_up and load_obj": _loading,
        "duplicate": partial(_duplicating, linked=False),
        "linked duplicate": partial(_duplicating, linked=True),
        "episodes": episodes,
        "episodes with copy_data": partial(episodes, copy_data=True),
        "clean_up and episodes": _episodes_with_clean_up,
    }
    medians = in_turns({name: partial(_times, way) for name, way in ways.items()})
    for label, values in compared(medians, "linked duplicate"):
        median, low, high = np.percentile(values, (50, 0, 100))
        print(f"  {label:<60}{median:>9,.2f}  ({low:,.2f} to {high:,.2f})", file=sys.stderr)


main()
