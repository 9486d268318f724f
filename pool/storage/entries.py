"""The Python image of one pool's record. Each change is written through to the file."""

import uuid
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import islice

from bpy.types import ID, Object, Text

from ..blender import datablocks
from ..blender.datablocks import PART_KEY
from ..errors import Message, PoolError
from ..prefab.clips import ClipKey, Playback
from ..prefab.restore_plan import Binding, RestorePlan
from ..settings import Stats
from . import records
from .pool_record import PoolRecord, Row
from .records import Fields


class Status(IntEnum):
    """Where an instance is. The numbers are stored."""

    LIVE = 0
    CACHED = 1
    """Idle, in the cache."""
    WARM = 2
    """Idle, in the scene, hidden by its drivers."""
    HELD = 3
    """Idle, and in its place until the next commit in Object Mode."""
    BUSY = 5
    """Between two others, as while hooks run."""
    BAKED = 6
    MODEL = 7
    """In a collection of its own, from which a crowd draws it."""
    LOST = -1
    """Deleted by the user, or beyond reuse. The next commit destroys it. Never stored."""


# In the order of what reuse costs.
IDLE = (Status.HELD, Status.WARM, Status.CACHED)
# What release 1.0 stored for an instance that a timer had hidden.
_HIDDEN = 4
_MOST_TO_SEARCH = 1000

# Besides these, any status can become BUSY.
_TRANSITIONS = {
    Status.BUSY: set(Status) - {Status.LOST},
    Status.MODEL: {Status.CACHED},
    Status.LIVE: {Status.HELD},
    Status.BAKED: {Status.HELD},
    Status.HELD: {Status.WARM, Status.CACHED},
    Status.WARM: {Status.CACHED},
    Status.CACHED: set(),
}


@dataclass(eq=False, slots=True)
class Entry:
    """One instance, through all its lives."""

    pool: "PoolState"
    number: int
    objects: list[Object]
    """The root first. One that was deleted is None, or a dead reference."""
    data_users: list[int]
    """How many users each data-block that it owns had when it was new."""
    revision: int
    status: Status = Status.BUSY
    life: int = 0
    has_leftovers: bool = False
    used: bool = True
    born: int = 0
    """The `datablocks.clock` at the start of its last life, or when the file was read."""
    has_playback: bool = False
    clip: ClipKey = None
    """What its last life played, as far as this index has seen."""
    origin: int = 0
    given: int = 0
    life_data: str | None = None
    """The `data` of its life, as JSON."""
    decoded_data: object = None
    """The same as its handle gives it out, once that was asked."""
    let_go: tuple[Object, ...] = ()
    """The deleted parts that nothing points at any more."""
    is_just_recycled: bool = False
    """Whether what hangs on it came during its life, and so counts as extra children."""
    to_destroy: bool = False
    is_released: bool = False
    """Whether the parts that are still in a scene stay there, as the user's, when it goes."""
    dropped: bool = False
    binding: Binding | None = None
    object_data: dict[int, ID] = field(default_factory=dict)
    """The owned data that its row does not point at, by position."""

    @property
    def row(self) -> Row:
        return self.pool.record.row(self.number)

    def present(self) -> list[Object]:
        return datablocks.existing(self.objects)

    def data(self) -> list[ID | None]:
        """The data it owns. Never kept: a reference to a light dangles once its type changes."""
        if not self.data_users:
            return []
        found = self.row.data
        shown = self._shown() if self.object_data else set()
        for position, block in self.object_data.items():
            # One that has moved to another object is the user's.
            if datablocks.exists(block) and (block in shown or not block.users):
                found[position] = block
        return found

    def own_data(self) -> list[ID]:
        """Return the data that it owns, but for what the user has put to use as well."""
        if not self.data_users:
            return []
        pairs = zip(self.data(), self.data_users, strict=True)
        own = [block for block, users in pairs if block and block.users <= users]
        inner = (inner for block in own for _name, inner in datablocks.inner_blocks(block))
        return own + [block for block in inner if not block.is_embedded_data]

    def _shown(self) -> set[ID]:
        return {obj.data for obj in self.present() if obj.data and obj.type != "LIGHT"}

    def set_data(self, data: Sequence[ID | None], fresh: "Entry | None" = None) -> None:
        """Own these, as a new `fresh` does. Object data is marked, as a pointer would be a user."""
        row, shown = self.row, self._shown()
        places = (
            fresh.object_data if fresh else [i for i, block in enumerate(data) if block in shown]
        )
        self.object_data = {i: block for i in places if (block := data[i]) is not None}
        marks = {uuid.uuid4().hex: position for position in self.object_data}
        for mark, position in marks.items():
            self.object_data[position][PART_KEY] = {"id": mark}
        row.data, row.marks = [None if i in places else b for i, b in enumerate(data)], marks
        self.data_users = fresh.data_users if fresh else [b.users if b else 0 for b in data]
        row.users = row.users[: len(self.objects)] + self.data_users

    def leftovers(self) -> list[ID]:
        return datablocks.existing(self.row.leftovers) if self.has_leftovers else []

    def set_leftovers(self, blocks: list[ID]) -> None:
        self.row.leftovers = [*blocks]
        self.has_leftovers = bool(blocks)

    def set_playback(self, playback: Playback | None) -> None:
        if playback:
            self.row.playback = playback
        elif self.has_playback:
            del self.row.playback
        self.has_playback, self.clip = playback is not None, playback.clip if playback else None

    def set_life_data(self, text: str | None) -> None:
        if text is None and self.life_data is not None:
            del self.row.life_data
        elif text != self.life_data:
            self.row.life_data = text
        self.life_data, self.decoded_data = text, None

    def set_origin(self, origin: int, given: int) -> None:
        if origin != self.origin:
            self.row.origin = self.origin = origin
        if given != self.given:
            self.row.given = self.given = given

    def lives(self, life: int) -> bool:
        """Whether that life goes on. A hook may have ended it, and even begun another."""
        return self.life == life and self.status is Status.LIVE and not self.dropped

    def lose(self, *, keep_parts: bool = True) -> None:
        """Leave it to the next commit to destroy. This writes nothing to the file."""
        was_seen = self.status in (Status.LIVE, Status.BAKED) or self.is_just_recycled
        self.is_released = keep_parts and was_seen
        self.pool.delayed.discard(self.life)
        self.pool.unlist(self)
        self.status = Status.LOST
        self.pool.enlist(self)

    def move(self, status: Status, life: int = 0) -> None:
        assert status is Status.BUSY or status in _TRANSITIONS[self.status], (self.status, status)
        # These two are read back alike, so each reuse in a batch saves a write.
        if not (status is Status.BUSY and self.status in (Status.HELD, Status.BUSY)):
            self.row.status = [int(status), life]
        self.pool.unlist(self)
        self.status, self.life, self.is_just_recycled = status, life, False
        self.pool.enlist(self)


class PoolState:
    def __init__(
        self, record: PoolRecord, owners: dict[int, Entry], changed: dict["PoolState", None]
    ) -> None:
        """Read a record without writing to the file, so that a panel may cause it.

        `owners` and `changed` are the index's, and the pool keeps its share of them up.
        """
        self.record, self.owners, self.changed = record, owners, changed
        self.key, self.uid = record.key, record.uid
        self.settings, self.counters = record.settings, record.counters
        self.entries = {status: OrderedDict[int, Entry]() for status in Status}
        self.lives: dict[int, Entry] = {}
        self.delayed: set[int] = set()
        """The lives that have a delay."""
        self.plan: RestorePlan | None = None
        self.origin: tuple[RestorePlan, int] | None = None
        """The plan that was last stored as an origin, and its number."""
        self.is_compared = False
        """Whether the plan was compared with the prefab in this batch."""
        self.is_removed = False
        self.last_use = record.last_use or 0.0
        self.former_files: list[Text] = []
        """Those that its prefab was loaded from before, which the next commit frees."""
        self.modelled: RestorePlan | None = None
        """The plan that the models of its crowds were last restored to."""
        self.spare_in: set[str] = set()
        """The keys of the crowds in which the next commit looks for models that no member needs."""
        for crowd in record.crowds():
            crowd.check_fields()
            list(map(Fields.check_fields, crowd.models()))
        self._next_number = 0
        entries = [self._read(number, row) for number, row in record.all_rows()]
        if any(id(obj) in owners for entry in entries for obj in entry.objects):
            raise record.damaged(Message("it claims the objects of another pool"))
        now = datablocks.clock() if entries else 0
        for entry in sorted(entries, key=lambda entry: entry.life):
            entry.born = now
            self._admit(entry)

    def _read(self, number: int, row: Row) -> Entry:
        stored, objects, users = row.status, row.objects, row.users
        if (
            len(stored) != 2
            or stored[0] not in (*_TRANSITIONS, _HIDDEN)
            or (stored[0] == Status.LIVE and stored[1] < 1)
            or not 0 < len(objects) == len(users) - len(row.data)
        ):
            raise row.damaged(Message('"{}" is missing or wrong', number))
        # A busy one was caught in the middle of a call by an undo step, an autosave or Ctrl+C.
        status = Status.HELD if stored[0] in (Status.BUSY, _HIDDEN) else Status(stored[0])
        life = stored[1] if status is Status.LIVE else 0
        if life and (delay := row.delay) and (delay.seconds, delay.frame, delay.scene):
            self.delayed.add(life)
        data_users, revision = users[len(objects) :], row.revision
        entry = Entry(self, number, objects, data_users, revision, status, life)  # type: ignore[arg-type]
        entry.has_leftovers, entry.has_playback = bool(row.leftovers), row.playback is not None
        entry.origin, entry.given, entry.life_data = row.origin, row.given, row.life_data
        if data_users and (marks := row.marks):
            for block in datablocks.existing(obj.data for obj in entry.present()):
                position = marks.get(_mark_of(block))
                if isinstance(position, int) and 0 <= position < len(data_users):
                    entry.object_data[position] = block
        return entry

    @property
    def in_use(self) -> int:
        return len(self.entries[Status.LIVE]) + len(self.entries[Status.BAKED])

    @property
    def idle(self) -> int:
        return sum(len(self.entries[status]) for status in IDLE)

    def stats(self) -> Stats:
        live, baked = len(self.entries[Status.LIVE]), len(self.entries[Status.BAKED])
        members = sum(crowd.count() for crowd in self.record.crowds())
        crowds = {"members": members, "models": len(self.entries[Status.MODEL])}
        pending = len(self.delayed)
        return Stats(live, self.idle, baked=baked, pending=pending, **self.counters, **crowds)

    def having(self, *statuses: Status) -> list[Entry]:
        return [entry for status in statuses for entry in self.entries[status].values()]

    def note_spare_models(self, *keys: str) -> None:
        """Have the next commit look at the crowds with those keys, or at all."""
        self.spare_in.update(keys or (crowd.key for crowd in self.record.crowds()))
        self.changed[self] = None

    def sort_idle(self) -> None:
        """Have the idle instances come out in the order in which they were made."""
        for entries in (self.entries[status] for status in IDLE):
            for number in sorted(entries, reverse=True):
                entries.move_to_end(number)

    def next_idle(self, statuses: Sequence[Status] = IDLE, clip: ClipKey = None) -> Entry | None:
        """Return the idle instance that is cheapest to reuse for a life that plays `clip`."""
        for status in statuses:
            if entries := self.entries[status]:
                latest = next(reversed(entries.values()))
                if status is not Status.WARM or latest.clip == clip:
                    return latest
                # Giving it another action would rebuild the graph.
                nearest = islice(reversed(entries.values()), _MOST_TO_SEARCH)
                return next((entry for entry in nearest if entry.clip == clip), latest)
        return None

    def add(self, objects: list[Object], data: list[ID]) -> Entry:
        self.record.add_row(self._next_number, Status.BUSY.value, objects)
        entry = Entry(self, self._next_number, objects, [], self.record.revision, used=False)
        if data:
            entry.set_data(data)
        self._admit(entry)
        return entry

    def _admit(self, entry: Entry) -> None:
        self._next_number = max(self._next_number, entry.number + 1)
        self.owners.update({id(obj): entry for obj in entry.objects if obj is not None})
        self.enlist(entry)

    def enlist(self, entry: Entry) -> None:
        self.changed[self] = None
        self.entries[entry.status][entry.number] = entry
        if entry.life:
            self.lives[entry.life] = entry

    def unlist(self, entry: Entry) -> None:
        self.changed[self] = None
        self.entries[entry.status].pop(entry.number, None)
        self.lives.pop(entry.life, None)

    def forget_parts(self, entry: Entry, parts: list[Object]) -> None:
        entry.row.objects = kept = [None if obj in parts else obj for obj in entry.objects]
        entry.objects = kept  # type: ignore[assignment]
        for obj in parts:
            del self.owners[id(obj)]

    def set_members(
        self, entry: Entry, objects: list[Object | None], data: list[ID | None], fresh: Entry
    ) -> None:
        """Make it an instance of the present revision, of which `fresh` is a new one."""
        for obj in entry.objects:
            self.owners.pop(id(obj), None)
        row = entry.row
        row.objects, row.revision = objects, self.record.revision
        row.users = [obj.users if obj else 0 for obj in objects]
        entry.objects = objects  # type: ignore[assignment]
        entry.set_data(data, fresh)
        entry.revision, entry.binding = row.revision, None
        self.owners.update({id(obj): entry for obj in objects if obj is not None})

    def erase(self, entry: Entry) -> None:
        instances = self.record.instances
        records.remove_row(instances, entry.number)
        if not instances:
            # Baselines point at the prefab's data, which must be free to go.
            self.record.keep_origins(set())
            self.origin = None
        self.disown(entry)

    def disown(self, entry: Entry) -> None:
        entry.dropped = True
        self.unlist(entry)
        self.delayed.discard(entry.life)
        for obj in entry.objects:
            self.owners.pop(id(obj), None)


def _mark_of(block: ID) -> str:
    mark = datablocks.get(block, PART_KEY)
    return str(mark.get("id")) if hasattr(mark, "get") else ""


def cleared(key: str) -> PoolError:
    return PoolError('The pool "{}" was cleared, or is in another file. Call get_pool again.', key)
