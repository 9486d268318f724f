"""Prefabs from files. Each is loaded once, outside the scenes, and freed with its last pool."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
from bpy.types import ID, Object, Text

from ..blender import context, datablocks
from ..blender.datablocks import MARK, PRIVATE, SUFFIX
from ..blender.hierarchy import Prefab, ancestry
from ..errors import PoolError
from . import index
from .file_record import FileRecord

FilePath = str | os.PathLike[str]

_IMPORTERS = {
    ".glb": "import_scene.gltf",
    ".gltf": "import_scene.gltf",
    ".fbx": "import_scene.fbx",
    ".obj": "wm.obj_import",
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), "wm.usd_import"),
}
EXTENSIONS = (".blend", *_IMPORTERS)


def resolve(path: FilePath) -> Path:
    text = os.fsdecode(path)
    if not text.strip() or "\0" in text:
        message = "{} is not a path. Give the path of a file, an object or a collection."
        raise PoolError(message, repr(text))
    return Path(os.path.realpath(bpy.path.abspath(os.path.expanduser(text))))


def is_record_of(record: FileRecord, source: FilePath, *, link: bool) -> bool:
    # The relative path still holds after the project has moved.
    known = [record.path, record.relative and str(resolve(record.relative))]
    return record.link == link and str(resolve(source)) in known


def is_whole(record: FileRecord) -> bool:
    """False once a loaded object has been removed, as scripts do to empty a file."""
    return bool(record.named) and None not in record.named


def find(source: FilePath, *, link: bool) -> FileRecord | None:
    """The record of a file that is loaded."""
    whole = filter(is_whole, FileRecord.all())
    return next((record for record in whole if is_record_of(record, source, link=link)), None)


def load(source: FilePath, *, link: bool) -> FileRecord:
    """The record of a file, which is read unless it has been."""
    path = resolve(source)
    if known := find(source, link=link):
        return known
    _check_file(path, link=link)
    record = FileRecord.create(path.name, path=str(path), link=link)
    # Data-blocks are numbered in the order of their making, so this one marks what is new.
    text = record.text
    taken = {item.name for item in (*bpy.data.objects, *bpy.data.collections)}
    try:
        if path.suffix.lower() == ".blend":
            names = _append(path, text, link=link)
        else:
            _import(path)
            names = _imported_names(_newer_than(text), taken)
        ours = [i for i in names if datablocks.has(i, MARK) or datablocks.has(i, PRIVATE)]
        names = {item: name for item, name in names.items() if item not in ours}
        if not any(isinstance(item, Object) for item in names):
            raise PoolError('"{}" holds no objects. Give a file with a model in it.', path)
    except BaseException:
        datablocks.delete([text, *_newer_than(text)])
        raise
    loaded = _newer_than(text)
    for item in loaded:
        if item.library is None:
            _neutralise(item)
    if os.fsdecode(source).startswith("//"):
        record.relative = os.fsdecode(source)
    record.blocks = [item for item in loaded if item.id_type != "KEY"]
    record.names = names
    return record


def _neutralise(item: ID) -> None:
    # From here on, a fake user or an asset mark is the user's wish to keep the data.
    if item.asset_data:
        item.asset_clear()
    if item.use_fake_user:
        item.use_fake_user = False
    if isinstance(item, Text):
        # It would run when the user's own file is next opened.
        item.use_module = False


def _check_file(path: Path, *, link: bool) -> None:
    suffix = path.suffix.lower()
    if not os.path.isfile(path):
        raise PoolError('There is no file "{}". Check the path.', path)
    if suffix not in EXTENSIONS:
        raise PoolError('"{}" is of an unknown type. Give one of: {}.', path, " ".join(EXTENSIONS))
    if path.stat().st_size == 0:
        raise PoolError('"{}" is empty. Export or download it again.', path)
    if suffix == ".obj" and _ends_in_half_a_line(path):
        raise _unreadable(path, "its last line is cut off")
    if link and suffix != ".blend":
        raise PoolError('"{}" cannot be linked, as only a .blend can. Leave link out.', path)
    if bpy.data.filepath and path == resolve(bpy.data.filepath):
        raise PoolError('"{}" is the open file. Give the object or collection itself.', path)


def _ends_in_half_a_line(path: Path) -> bool:
    """The format requires three values here, but the importer takes whatever is there."""
    try:
        words = path.read_bytes().rpartition(b"\n")[2].split()
    except OSError as error:
        raise _unreadable(path, error) from error
    return bool(words) and words[0] in (b"v", b"vn", b"f") and len(words) < 4


def _newer_than(marker: ID) -> list[ID]:
    return [item for item in datablocks.everything() if item.session_uid > marker.session_uid]


def _unreadable(path: Path, error: object) -> PoolError:
    lines = [line for line in str(error).splitlines() if line.strip() and "Location:" not in line]
    cause = lines[-1].strip() if lines else "the importer gave up"
    return PoolError('"{}" cannot be read ({}). Export or download it again.', path, cause)


def _append(path: Path, marker: ID, *, link: bool) -> dict[Prefab, str]:
    libraries: Any = bpy.data.libraries
    try:
        with libraries.load(str(path), link=link) as (source, target):
            names = [*source.objects, *source.collections]
            target.objects, target.collections = list(source.objects), list(source.collections)
            target.scenes = list(source.scenes)
    except (OSError, RuntimeError) as error:
        raise _unreadable(path, error) from error
    # The scenes only tell an object in a Scene Collection from a deleted one that data points at.
    scenes = list(filter(None, target.scenes))
    placeholder = bpy.data.collections.new(path.name)
    for obj in {obj for scene in scenes for obj in scene.collection.objects}:
        placeholder.objects.link(obj)
    # Linking gives the scenes that the user had linked already, and those stay.
    bpy.data.batch_remove([scene for scene in scenes if scene.session_uid > marker.session_uid])
    placed = {
        obj for home in (placeholder, *filter(None, target.collections)) for obj in home.objects
    }

    def is_deleted(item: ID) -> bool:
        return isinstance(item, Object) and item not in placed and bool(placed & {*ancestry(item)})

    pairs = zip([*target.objects, *target.collections], names, strict=True)
    return {item: name for item, name in pairs if item is not None and not is_deleted(item)}


@contextmanager
def _scratch_scene() -> Iterator[None]:
    """A scene to import into, so that the user's selection and settings stay as they are."""
    home, layer, window = context.scene(), context.view_layer(), bpy.context.window
    scene = bpy.data.scenes.new("Import")
    scene.render.fps, scene.render.fps_base = home.render.fps, home.render.fps_base
    scene.unit_settings.scale_length = home.unit_settings.scale_length
    try:
        # Some importers go by the window's scene, whatever the context says.
        if window:
            window.scene = scene
        with (
            context.unobserved(),
            bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]),
        ):
            yield
    finally:
        if window:
            window.scene, window.view_layer = home, layer
        bpy.data.batch_remove([s for s in bpy.data.scenes if s.session_uid >= scene.session_uid])


def _import(path: Path) -> None:
    module, name = _IMPORTERS[path.suffix.lower()].split(".")
    importer = getattr(getattr(bpy.ops, module), name)
    # Importers ask for a window, and with `blender -c` the context has none.
    window = bpy.context.window or bpy.data.window_managers[0].windows[0]
    with bpy.context.temp_override(window=window), _scratch_scene():
        try:
            result = importer(filepath=str(path))
        except AttributeError as error:
            raise PoolError(
                'This Blender has no importer for "{}". Enable it in the Preferences.', path.name
            ) from error
        except RuntimeError as error:
            raise _unreadable(path, error) from error
    if "FINISHED" not in result:
        raise _unreadable(path, "")


def _imported_names(loaded: list[ID], taken: set[str]) -> dict[Prefab, str]:
    """The objects with the names that they have in the file, before Blender made those unique."""
    objects = [item for item in loaded if isinstance(item, Object)]
    shapes = {bone.custom_shape for obj in objects if obj.pose for bone in obj.pose.bones}
    names: dict[Prefab, str] = {}
    used: set[str] = set()
    for obj in sorted(set(objects) - shapes, key=lambda item: item.name):
        stem = SUFFIX.sub("", obj.name)
        names[obj] = stem if stem in taken and stem not in used else obj.name
        used.add(names[obj])
    return names


def pick(record: FileRecord, name: str | None) -> Prefab:
    """The prefab called `name` in a loaded file. Without a name, all that the file holds."""
    names = record.names
    if name is not None:
        # A collection before an object of the same name, which it usually contains.
        found = sorted((i for i in names if names[i] == name), key=lambda i: isinstance(i, Object))
        if not found:
            message = '"{}" has no object or collection "{}". Use one of: {}.'
            raise PoolError(message, record.path, name, ", ".join(sorted(set(names.values()))))
        return found[0]
    objects = [item for item in names if isinstance(item, Object)]
    roots = {list(ancestry(obj))[-1] for obj in objects}
    if len(roots) == 1:
        return roots.pop()
    if (whole := record.whole) is None:
        whole = record.whole = bpy.data.collections.new(Path(record.path).stem)
        for obj in objects:
            whole.objects.link(obj)
    return whole


def release(text: Text | None) -> None:
    """Free a file's data if no pool uses it, but for what the user has put to use."""
    if text is None or any(p.record.file == text for p in index.current().pools().values()):
        return
    loaded = datablocks.existing([*FileRecord(text).blocks, FileRecord(text).whole])
    libraries = {item for item in loaded if item.id_type == "LIBRARY"}
    datablocks.delete([text], [item for item in loaded if item not in libraries])
    # Deleting a library deletes all that is linked from it.
    if libraries:
        datablocks.delete(libraries - {item.library for item in datablocks.everything()})
