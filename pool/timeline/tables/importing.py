"""Making a table the whole of a take, as the button and the command line do."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ...errors import Message, PoolError
from ...files import loading
from ...storage.take_record import TakeRecord
from .. import baking
from ..takes import Take
from . import replay, survey
from .form import Form as Form
from .survey import Survey as Survey


class Imported(NamedTuple):
    take: Take
    notes: list[str]
    """What the user should know of how the table was read."""
    gaits: list[str]
    """A sentence for each pool whose gaits were chosen for it."""


def describe(path: str, form: Form) -> Survey | None:
    """Return what a file holds, if there is one. This only reads, and is quick to repeat."""
    return survey.of(loading.resolve(path), form) if path.strip() else None


def run(path: str, form: Form, progress: baking.Progress | None) -> Imported:
    """Read a table and bake it. If either is refused, nothing changes.

    A take without a name is called as the file is. It replaces only one that was imported, and
    each id then stays on its object.
    """
    take = Take(form.take or Path(loading.resolve(path).name.removesuffix(".gz")).stem)
    if (record := take._record()) and (record.is_scripted or not record.ids):
        message = 'The take "{}" has lives that were not imported. Choose another name.'
        raise PoolError(message, take.name)
    scene, cast = baking.scene_of(record), form.cast()
    found = replay.of(path, scene, form.options(), cast)
    lives, before, now = found.lives, _stays(record.ids if record else ()), _stays(found.ids)

    def store(record: TakeRecord) -> None:
        record.replace(lives)
        record.ids = found.ids

    renumbered = {life: now[stay] for stay, life in before.items() if stay in now}
    take._bake(lives, progress, crowd=form.crowd, store=store, renumbered=renumbered)
    if form.set_range:
        scene.frame_start, scene.frame_end = take.frame_range
    gaits: list[str] = [
        Message('"{}" walks with {}', pool.key, ", ".join(map(str, walk.gaits)))
        for pool, walk in found.roles
        if walk.gaits and cast.finds_gaits
    ]
    return Imported(take, found.notes, gaits)


def _stays(ids: Iterable[object]) -> dict[tuple[str, int], int]:
    """Return the life of each id's first stay, of its second, and so on."""
    counts, found = Counter[str](), {}
    for life, name in enumerate(map(str, ids)):
        counts[name] += 1
        found[name, counts[name]] = life
    return found
