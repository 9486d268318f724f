"""The formats, what each can hold, and the settings that its exporter needs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import bpy
from bpy.types import Collection

from ..blender import context, datablocks
from ..errors import PoolError
from . import survey

Settings = Mapping[str, object]


@dataclass(frozen=True)
class Format:
    name: str
    operator: str
    settings: Callable[[Path, Collection], Settings]
    is_cache: bool = False
    """Whether it holds the vertices of each frame. The others hold bones and shape keys."""


def _gltf(path: Path, collection: Collection) -> Settings:
    return {
        "export_format": "GLB" if path.suffix.lower() == ".glb" else "GLTF_SEPARATE",
        "export_texture_dir": f"{path.stem}_textures",
        "use_active_scene": True,
        # It gives each skinned object a mesh of its own, so it is on only where it must be.
        "export_apply": any(map(survey.has_modifiers, datablocks.listed(collection.objects))),
        "export_cameras": True,
        "export_lights": True,
        "export_animation_mode": "SCENE",
        "export_anim_scene_split_object": False,
        "export_current_frame": True,
        # Otherwise an object that stands still through the range takes the current frame's place.
        "export_optimize_animation_keep_anim_object": True,
    }


def _fbx(_path: Path, _collection: Collection) -> Settings:
    return {
        "add_leaf_bones": False,
        "path_mode": "COPY",
        "embed_textures": True,
        # These two would write every action for every object, in place of the scene.
        "bake_anim_use_nla_strips": False,
        "bake_anim_use_all_actions": False,
        "bake_anim_simplify_factor": 0,
    }


def _usd(_path: Path, _collection: Collection) -> Settings:
    # A skeleton holds only the active action of its own scene's frames, and no other modifier.
    return {"export_animation": True, "export_armatures": False, "export_shapekeys": False}


def _alembic(_path: Path, _collection: Collection) -> Settings:
    scene = context.scene()
    return {"start": scene.frame_start, "end": scene.frame_end, "face_sets": True}


GLTF = Format("glTF", "export_scene.gltf", _gltf)
FBX = Format("FBX", "export_scene.fbx", _fbx)
USD = Format("USD", "wm.usd_export", _usd, is_cache=True)
ALEMBIC = Format("Alembic", "wm.alembic_export", _alembic, is_cache=True)
BY_EXTENSION = {
    **dict.fromkeys((".glb", ".gltf"), GLTF),
    ".fbx": FBX,
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), USD),
    ".abc": ALEMBIC,
}


def of(path: Path) -> Format:
    """Return the format that a path names, if this Blender can write it."""
    found = BY_EXTENSION.get(path.suffix.lower())
    if found is None:
        message = '"{}" is of an unknown type. Give one of: {}.'
        raise PoolError(message, path, " ".join(BY_EXTENSION))
    module, name = found.operator.split(".")
    if name not in dir(getattr(bpy.ops, module)):
        raise PoolError(
            "This Blender has no exporter for {}. Enable it in the Preferences, "
            "or use a build that has it.",
            found.name,
        )
    return found


def write(kind: Format, path: Path, collection: Collection) -> None:
    """Run the exporter on the objects of a collection."""
    module, name = kind.operator.split(".")
    exporter, settings = getattr(getattr(bpy.ops, module), name), kind.settings(path, collection)
    try:
        result = exporter(filepath=str(path), collection=collection.name, **settings)
    except RuntimeError as error:
        raise unwritable(path.name, context.cause_of(error)) from error
    if "FINISHED" not in result or not path.is_file():
        raise unwritable(path.name, context.cause_of(""))


def unwritable(path: object, cause: object) -> PoolError:
    message = '"{}" cannot be written ({}). Check the path, or try another format.'
    return PoolError(message, path, cause)
