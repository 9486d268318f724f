"""Making a table the whole of a take, as the button and the command line do."""

from collections import Counter
from collections.abc import Iterable

from ...errors import PoolError
from ...files import loading
from ...storage.take_record import TakeRecord
from .. import baking
from ..takes import Take
from . import reading, replay


def run(
    path: str, name: str, pool: str | None, progress: baking.Progress | None, *, crowd: bool
) -> Take:
    """Read a table and bake it. If either is refused, nothing changes.

    A take without a name is called as the file is. It replaces only one that was imported, and
    each id then stays on its object.
    """
    take = Take(name or loading.resolve(path).stem)
    if (record := take._record()) and (record.is_scripted or not record.ids):
        message = 'The take "{}" has lives that were not imported. Choose another name.'
        raise PoolError(message, take.name)
    found = replay.of(path, baking.scene_of(record), reading.Options(), replay.Cast.parse(pool))
    before, now = _stays(record.ids if record else ()), _stays(found.ids)

    def store(record: TakeRecord) -> None:
        record.replace(found.lives)
        record.ids = found.ids

    renumbered = {life: now[stay] for stay, life in before.items() if stay in now}
    take._bake(found.lives, progress, crowd=crowd, store=store, renumbered=renumbered)
    return take


def _stays(ids: Iterable[object]) -> dict[tuple[str, int], int]:
    """Return the life of each id's first stay, of its second, and so on."""
    counts, found = Counter[str](), {}
    for life, name in enumerate(map(str, ids)):
        counts[name] += 1
        found[name, counts[name]] = life
    return found
