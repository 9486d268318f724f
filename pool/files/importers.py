"""Reading a model file with Blender's importers, apart from the user's scenes."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, cast

import bpy
from bpy.types import Action, Object, Scene, SpaceView3D, Window

from ..blender import context, datablocks, visibility
from ..blender.hierarchy import Prefab
from ..blender.visibility import LayerState
from ..errors import PoolError
from . import animations, retiming

_USD = (".usd", ".usda", ".usdc", ".usdz")
_IMPORTERS = {
    ".glb": "import_scene.gltf",
    ".gltf": "import_scene.gltf",
    ".fbx": "import_scene.fbx",
    ".obj": "wm.obj_import",
    ".ply": "wm.ply_import",
    ".stl": "wm.stl_import",
    ".abc": "wm.alembic_import",
    **dict.fromkeys(_USD, "wm.usd_import"),
}
EXTENSIONS = (".blend", *_IMPORTERS)


@dataclass
class Opened:
    """What is left to know of a file once its scenes are gone."""

    objects: list[Object]
    """Those of the scene that it opens with."""
    stage: LayerState
    rate: float | None
    """Frames a second, if its animation counts frames of its own."""
    origin: int = 1
    """The frame at which its time begins."""
    actions: dict[Action, str] = field(default_factory=dict)
    """The names that they have in a .blend."""


def unreadable(path: Path, error: object) -> PoolError:
    cause = context.cause_of(error)
    return PoolError('"{}" cannot be read ({}). Export or download it again.', path, cause)


def append(
    path: Path, *, link: bool, relative: bool
) -> tuple[Opened, dict[Prefab, str], set[Object]]:
    """Also return the names in the file, and what is directly in any of its Scene Collections."""
    libraries: Any = bpy.data.libraries
    began = datablocks.clock()
    try:
        with libraries.load(str(path), link=link, relative=relative) as (source, target):
            names, scene_names = [*source.objects, *source.collections], list(source.scenes)
            target.objects, target.collections = list(source.objects), list(source.collections)
            action_names = list(source.actions)
            target.scenes, target.actions = list(source.scenes), list(source.actions)
    except (OSError, RuntimeError) as error:
        raise unreadable(path, error) from error
    scenes = {n: scene for n, scene in zip(scene_names, target.scenes, strict=True) if scene}
    current = _current_scene(path) if len(scenes) > 1 else ""
    opened = (
        _observe(scenes.get(current) or scenes[min(scenes)]) if scenes else Opened([], {}, None)
    )
    opened.actions = {a: name for a, name in zip(target.actions, action_names, strict=True) if a}
    loose = {obj for scene in scenes.values() for obj in scene.collection.objects}
    # Linking gives the scenes that the user had linked already, and those stay.
    bpy.data.batch_remove([scene for scene in scenes.values() if scene.session_uid > began])
    # They brought their tools and their compositor along.
    tools = (*bpy.data.brushes, *bpy.data.palettes)
    trees = [tree for tree in bpy.data.node_groups if tree.type == "COMPOSITING"]
    datablocks.delete(block for block in (*tools, *trees) if block.session_uid > began)
    pairs = zip([*target.objects, *target.collections], names, strict=True)
    return opened, {item: name for item, name in pairs if item is not None}, loose


def _current_scene(path: Path) -> str:
    """Return the name of the scene that was open, which only the file's first block tells.

    Blender has a module that reads it, but that of 4.5 cannot parse the files of Blender 5.
    """
    for name in ("blend_render_info", "_blend_render_info"):
        with suppress(ImportError), import_module(name).RawBlendFileReader(path) as file:
            head: bytes = file.read(512)
            # It follows two frames, and headers that depend on the format and the pointer size.
            start = {b"-": 44, b"_": 40}.get(head[7:8], 57)
            return head[start:].partition(b"\0")[0].decode(errors="replace")
    return ""


def _observe(scene: Scene) -> Opened:
    objects = list(scene.objects)
    stage = visibility.layer_state(scene, scene.view_layers[0], objects)
    if scene.background_set:
        backdrop = _observe(scene.background_set)
        objects = list(dict.fromkeys(objects + backdrop.objects))
        stage = backdrop.stage | stage
    return Opened(objects, stage, retiming.rate_of(scene), scene.frame_start)


def _importer_of(path: Path) -> str:
    """Return the operator that the Import menu has for a file."""
    suffix = path.suffix.lower()
    if suffix == ".fbx" and bpy.app.version >= (4, 5):
        # The menu of 4.5 has both, and calls the one that also reads text experimental.
        with path.open("rb") as file:
            if bpy.app.version >= (5, 0) or file.read(7) != b"Kaydara":
                return "wm.fbx_import"
    return _IMPORTERS[suffix]


def run_importer(path: Path) -> Opened:
    suffix = path.suffix.lower()
    module, name = _importer_of(path).split(".")
    importer = getattr(getattr(bpy.ops, module), name)
    began = datablocks.clock()
    with (
        context.in_window() as window,
        context.scratch_scene() as scene,
        _shown(scene, window),
        animations.at_rest(),
    ):
        try:
            result = importer(filepath=str(path))
        except AttributeError as error:
            raise PoolError(
                'This Blender has no importer for "{}". Enable it in the Preferences, '
                "or use a build that has it.",
                path.name,
            ) from error
        except RuntimeError as error:
            raise unreadable(path, error) from error
        if "FINISHED" not in result:
            raise unreadable(path, "")
        opened = _observe(scene)
    # The glTF importer puts its bone shape into a collection that it finds by name.
    if (shapes := bpy.data.collections.get("glTF_not_exported")) and shapes.session_uid < began:
        for obj in [obj for obj in shapes.objects if obj.session_uid > began]:
            shapes.objects.unlink(obj)
    if suffix == ".fbx":
        animations.stash_takes(path, began)
    if suffix in _USD:
        is_animated = any(b.session_uid > began for b in (*bpy.data.actions, *bpy.data.cache_files))
        opened.rate, opened.origin = retiming.usd_rate(path) if is_animated else None, 0
    return opened


@contextmanager
def _shown(scene: Scene, window: Window) -> Iterator[None]:
    """Some importers go by the window's scene, whatever the context says."""
    home, layer = window.scene, window.view_layer
    # A view leaves the camera when it gets a scene without one.
    spaces = [cast(SpaceView3D, area.spaces[0]) for area in context.views()]
    views = [(s, s.camera, s.region_3d.view_perspective) for s in spaces if s.region_3d]
    scene.view_layers[0].name = layer.name
    try:
        window.scene = scene
        yield
    finally:
        _switch_back(window, scene, home)
        window.view_layer = layer
        for space, camera, perspective in views:
            if space.camera != camera:
                space.camera = camera
            if space.region_3d and space.region_3d.view_perspective != perspective:
                space.region_3d.view_perspective = perspective


def _switch_back(window: Window, scratch: Scene, home: Scene) -> None:
    """Assigning the scene would evaluate it, which also discards changes that are not keyed."""
    scratch.user_remap(home)
    # Entering a window makes its scene the context's.
    with bpy.context.temp_override(window=window):
        is_back = bpy.context.scene == window.scene == home
    if not is_back:
        window.scene = home


def is_cut_off(path: Path) -> bool:
    if (is_whole := _CHECKS.get(path.suffix.lower())) is None:
        return False
    with path.open("rb") as file:
        return not is_whole(file, file.seek(0, os.SEEK_END))


def _read(file: BinaryIO, position: int, length: int) -> bytes:
    file.seek(max(position, 0))
    return file.read(length)


def _number(file: BinaryIO, position: int, length: int) -> int:
    return int.from_bytes(_read(file, position, length), "little")


def _is_whole_obj(file: BinaryIO, size: int) -> bool:
    """It has no end mark, but these lines need three values."""
    words = _read(file, size - 1024, 1024).rpartition(b"\n")[2].split()
    return not words or words[0] not in (b"v", b"vn", b"f") or len(words) > 3


def _is_whole_stl(file: BinaryIO, size: int) -> bool:
    """A binary one counts its triangles, and a text has an end mark."""
    triangles = _number(file, 80, 4)
    return size == 84 + 50 * triangles or b"endsolid" in _read(file, size - 1024, 1024).lower()


def _is_whole_alembic(file: BinaryIO, size: int) -> bool:
    """Its header points at the root group, which is written last."""
    if _read(file, 0, 5) != b"Ogawa":
        return True
    root = _number(file, 8, 8)
    return 0 < root < size and root + 8 + 8 * _number(file, root, 8) <= size


_CHECKS: dict[str, Callable[[BinaryIO, int], bool]] = {
    ".obj": _is_whole_obj,
    ".stl": _is_whole_stl,
    ".abc": _is_whole_alembic,
}
