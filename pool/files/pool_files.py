"""Giving a pool the prefab of a file, again whenever that is gone, and taking it away."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.types import Action, Object, Text

from ..blender import checksums, context, datablocks
from ..blender.hierarchy import Prefab
from ..errors import PoolError
from ..prefab.restore_plan import NO_FILE, FileActions
from ..storage.entries import IDLE, PoolState
from ..storage.file_record import FileRecord
from . import loading, names
from .retiming import rate_of


def load(path: loading.FilePath, name: str | None, *, link: bool) -> tuple[FileRecord, Prefab]:
    """A loaded file and a prefab in it. If that fails, nothing stays."""
    before = datablocks.clock()
    file = names.load(path, link=link)
    try:
        prefab = loading.pick(file, name)
        if file.text.session_uid > before:
            file.checksum = _checksum(file)
    except BaseException:
        loading.release(file.text)
        raise
    return file, prefab


def path_on_disk(file: FileRecord) -> str | None:
    """Return the path at which the file is now, if any."""
    return next((path for path in file.places if os.path.isfile(loading.resolve(path))), None)


def is_gone(pool: PoolState) -> bool:
    """Whether the prefab of a file was unloaded or deleted, or a script has deleted its meshes."""
    record = pool.record
    if record.file is None:
        return False
    if record.prefab is None:
        return True
    parts = (part for part in record.members if isinstance(part, Object) and part != record.body)
    has_meshes = any(part.type == "MESH" for part in parts)
    return not has_meshes and not loading.is_whole(FileRecord(record.file))


def load_again(pool: PoolState) -> None:
    """The next commit destroys the former prefab's idle copies, and frees what is left of it."""
    record = pool.record
    assert record.file is not None
    former = FileRecord(record.file)
    if bpy.context.mode != "OBJECT":
        raise PoolError('The pool "{}" must load its file again. Switch to Object Mode.', pool.key)
    if (path := path_on_disk(former)) is None:
        raise missing_file(pool)
    with _measures_of(former):
        file, prefab = load(path, record.name, link=former.link)
    record.file, record.prefab = file.text, prefab
    record.start_afresh()
    for entry in pool.having(*IDLE):
        entry.lose(keep_parts=False)
    pool.former_files.append(former.text)
    pool.plan = pool.origin = pool.changed[pool] = None


@contextmanager
def _measures_of(file: FileRecord) -> Iterator[None]:
    """The frame rate and the unit of its first load, so that unloading it changed nothing."""
    rate, unit, home = file.rate, file.unit, context.scene()
    if not (rate and unit) or (rate, unit) == (rate_of(home), home.unit_settings.scale_length):
        yield
        return
    with context.scratch_scene() as scene:
        scene.render.fps = max(round(rate), 1)
        scene.render.fps_base, scene.unit_settings.scale_length = scene.render.fps / rate, unit
        yield


def missing_file(pool: PoolState) -> PoolError:
    assert pool.record.file is not None
    return PoolError(
        'The pool "{}" must load "{}" again, which is not there. '
        "Put the file back, or give get_pool its new path.",
        pool.key,
        FileRecord(pool.record.file).path,
    )


def is_as_loaded(file: FileRecord) -> bool:
    """Say whether the file's data is certain not to have been edited."""
    return all(map(checksums.can_follow, file.blocks)) and file.checksum == _checksum(file)


def _checksum(file: FileRecord) -> int:
    return checksums.of(file.blocks, loading.resolve(path_on_disk(file) or file.path).parent)


def actions_for(text: Text | None) -> FileActions:
    """Return what a prefab of that file, or of none, knows of the actions that were loaded."""
    if text is None:
        return NO_FILE

    def foreign() -> set[Action]:
        return {action for file in FileRecord.all() if file.text != text for action in file.actions}

    return FileActions(FileRecord(text).actions, foreign)


def unload(file: FileRecord, pools: list[PoolState], heir: FileRecord | None) -> None:
    """Free a file whose pools have no instances. `heir` takes on what other files use of it."""
    blocks, stub = file.blocks, file.without_data()
    for pool in pools:
        body = pool.record.body
        pool.record.forget_prefab()
        pool.record.file = stub.text
        pool.plan = pool.modelled = pool.origin = None
        datablocks.delete([body, body.data] if body else [])
    loading.release(file.text)
    if heir and (shared := datablocks.existing(blocks)):
        was_as_loaded = is_as_loaded(heir)
        heir.blocks = [*heir.blocks, *shared]
        if was_as_loaded:
            heir.checksum = _checksum(heir)
