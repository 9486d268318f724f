"""Prefabs from files. Each is loaded once, outside the scenes, and freed with its last pool."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import bpy
from bpy.types import ID, Collection, Object, Text

from ..blender import context, datablocks, visibility
from ..blender.datablocks import PART_KEY, PRIVATE, SUFFIX
from ..blender.hierarchy import Prefab, ancestry
from ..blender.visibility import NONE, UNSEEN, HiddenBy, LayerState
from ..errors import PoolError
from ..prefab import owned_data, prototypes, snapshot, warm
from ..storage import index
from ..storage.file_record import FileRecord
from . import importers, retiming
from .importers import EXTENSIONS, Opened, unreadable

FilePath = str | os.PathLike[str]


def resolve(path: FilePath) -> Path:
    text = os.fsdecode(path)
    if not text.strip() or "\0" in text:
        message = "{} is not a path. Give the path of a file, an object or a collection."
        raise PoolError(message, repr(text))
    # Symbolic links stay, as the name tells the type, and textures lie beside the link.
    return Path(os.path.abspath(bpy.path.abspath(os.path.expanduser(text))))


def is_record_of(record: FileRecord, source: FilePath, *, link: bool) -> bool:
    if record.link != link:
        return False
    path = resolve(source)
    known = list(map(resolve, record.places))
    if _is_relative(source) and len(known) > 1 and not os.path.exists(path):
        # After Save As, a script goes on giving the path that it began with.
        return path.name == known[0].name
    names = {path.name, os.path.basename(os.path.realpath(path))}
    return any(
        other.name in names and _real(other) in (_real(path), os.path.realpath(path))
        for other in known
    )


def _is_relative(source: FilePath) -> bool:
    return os.fsdecode(source).startswith("//")


def _real(path: Path) -> str:
    """Links to one file are different models, as each has its own neighbours."""
    return os.path.join(os.path.realpath(path.parent), path.name)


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
    relative = os.fsdecode(source) if _is_relative(source) and bpy.data.filepath else None
    *earlier, last = _places_to_read(path, link=link)
    for place in earlier:
        with suppress(PoolError):
            return _load(path, place, relative, link=link)
    return _load(path, last, relative, link=link)


def _places_to_read(path: Path, *, link: bool) -> list[Path]:
    """The files that a model needs may lie beside a symbolic link, or beside its target."""
    target = Path(os.path.realpath(path))
    if not os.path.islink(path) or target.suffix.lower() not in EXTENSIONS:
        return [path]
    # An OBJ loads without its materials, so the wrong place would not fail.
    is_shortcut = target.name == path.name or target.with_suffix(".mtl").is_file()
    return [target, path] if is_shortcut and not link else [path, target]


def _load(path: Path, place: Path, relative: str | None, *, link: bool) -> FileRecord:
    _check_file(place, link=link)
    rate, unit = retiming.rate_of(context.scene()), context.scene().unit_settings.scale_length
    record = FileRecord.create(path.name, path=str(path), link=link, rate=rate, unit=unit)
    # Data-blocks are numbered in the order of their making, so this one marks what is new.
    text = record.text
    try:
        if place.suffix.lower() == ".blend":
            opened, names, stage = _append(place, link=link, relative=bool(relative))
        else:
            opened, names, stage = _import(place, text)
        if not any(isinstance(item, Object) for item in names):
            raise PoolError('"{}" holds no objects. Give a file with a model in it.', path)
        loaded = datablocks.made_since(text.session_uid)
        if opened.rate:
            retiming.stretch(loaded, rate / opened.rate, opened.origin)
    except BaseException:
        datablocks.delete([text, *datablocks.made_since(text.session_uid)])
        raise
    for item in loaded:
        if item.library is None:
            _neutralise(item)
            if relative:
                _make_relative(item)
    if relative:
        record.follow(relative)
    record.blocks = [item for item in loaded if item.id_type != "KEY"]
    record.names, record.stage, record.actions = names, stage, opened.actions
    return record


def _make_relative(item: ID) -> None:
    name = "filepath_raw" if item.id_type == "IMAGE" else "filepath"
    if item.id_type not in ("TEXT", "LIBRARY") and os.path.isabs(path := getattr(item, name, "")):
        # There is no relative path to another drive.
        with suppress(ValueError):
            setattr(item, name, bpy.path.relpath(path))


def _neutralise(item: ID) -> None:
    # From here on, a fake user or an asset mark is the user's wish to keep the data.
    if item.asset_data:
        item.asset_clear()
    if item.use_fake_user:
        item.use_fake_user = False
    if isinstance(item, Text):
        # It would run when the user's own file is next opened.
        item.use_module = False
    if isinstance(item, Object):
        # It may have been an instance of a warm pool in that file.
        warm.remove(item)


def _check_file(path: Path, *, link: bool) -> None:
    suffix = path.suffix.lower()
    if not os.path.isfile(path):
        raise PoolError('There is no file "{}". Check the path.', path)
    if suffix not in EXTENSIONS:
        raise PoolError('"{}" is of an unknown type. Give one of: {}.', path, " ".join(EXTENSIONS))
    if path.stat().st_size == 0:
        raise PoolError('"{}" is empty. Export or download it again.', path)
    try:
        if importers.is_cut_off(path):
            raise PoolError('"{}" is cut off or damaged. Export or download it again.', path)
    except OSError as error:
        raise unreadable(path, error) from error
    if link and suffix != ".blend":
        raise PoolError('"{}" cannot be linked, as only a .blend can. Leave link out.', path)
    if bpy.data.filepath and path == resolve(bpy.data.filepath):
        raise PoolError('"{}" is the open file. Give the object or collection itself.', path)


def _append(
    path: Path, *, link: bool, relative: bool
) -> tuple[Opened, dict[Prefab, str], LayerState]:
    opened, names, loose = importers.append(path, link=link, relative=relative)
    # The file's own pools keep idle instances and the models of crowds outside its scenes.
    shown = set(opened.objects)
    names = {item: name for item, name in names.items() if item in shown or not _is_pooled(item)}
    stage = _as_opened(opened, names)
    placed = loose.union(*(item.objects for item in names if not isinstance(item, Object)))
    # Only being in a collection tells a part from a deleted one that offline data points at.
    placeholder = bpy.data.collections.new(path.name)
    needed = {i for i in stage if isinstance(i, Object) and HiddenBy.TOP not in stage[i]} - placed
    for obj in loose | needed:
        placeholder.objects.link(obj)
    placed |= needed

    def is_deleted(item: ID) -> bool:
        return isinstance(item, Object) and item not in placed and bool(placed & {*ancestry(item)})

    return opened, {item: name for item, name in names.items() if not is_deleted(item)}, stage


def _is_pooled(item: ID) -> bool:
    return datablocks.has(item, PART_KEY) or datablocks.has(item, PRIVATE)


def _import(path: Path, marker: ID) -> tuple[Opened, dict[Prefab, str], LayerState]:
    taken = {item.name for item in (*bpy.data.objects, *bpy.data.collections)}
    opened = importers.run_importer(path)
    names = _imported_names(datablocks.made_since(marker.session_uid), taken)
    return opened, names, _as_opened(opened, names)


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
    """The prefab called `name` in a loaded file. Without a name, the file as it opens."""
    names = record.names
    if name is not None:
        # A collection before an object of the same name, which it usually contains.
        found = sorted((i for i in names if names[i] == name), key=lambda i: isinstance(i, Object))
        if not found:
            message = '"{}" has no object or collection "{}". Use one of: {}.'
            known = {names[item] for item in names if not _is_pooled(item)}
            raise PoolError(message, record.path, name, ", ".join(sorted(known)))
        return found[0]
    objects, stage = [item for item in names if isinstance(item, Object)], record.stage
    # An earlier release stored no stage.
    objects = [obj for obj in objects if HiddenBy.SPAWNED in stage.get(obj, NONE)] or objects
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


def _as_opened(opened: Opened, named: Iterable[Prefab]) -> LayerState:
    """Return what the file shows on opening as `SPAWNED`, and the other objects that it needs."""
    objects = [item for item in named if isinstance(item, Object)]
    present = set(opened.objects)
    shown, marks = [obj for obj in objects if obj in present], dict(opened.stage)
    drawn = [item for item in prototypes.of(shown or objects) if isinstance(item, Collection)]
    if not shown:
        # A library of assets, in which nothing is in a scene.
        collections = [item for item in named if isinstance(item, Collection)]
        held = {obj for item in collections for obj in item.objects}
        tops = [item for item in visibility.parentless(collections) if item not in drawn]
        shown, marks = objects, dict.fromkeys([*tops, *set(objects) - held], HiddenBy.TOP)
    if instanced := {obj for collection in drawn for obj in collection.all_objects}:
        pairs = zip(shown, visibility.as_opened(shown, marks), strict=True)
        shown = [obj for obj, mark in pairs if UNSEEN not in mark or obj not in instanced] or shown
    for obj in _with_needed(shown, set(objects) - set(shown)):
        marks[obj] = marks.get(obj, NONE) | HiddenBy.SPAWNED
    return {item: mark for item, mark in marks.items() if mark}


def _with_needed(shown: list[Object], others: set[Object]) -> list[Object]:
    """A cutter or a parent that is in no scene must still move with a spawn."""
    found, new = list(shown), shown
    while new and others:
        shared = prototypes.unplaced(new, prototypes.of(new))
        used = owned_data.objects_used(snapshot.capture_states(new, "NORMAL"), shared)
        new, others = list(others & used), others - used
        found += new
    return found
