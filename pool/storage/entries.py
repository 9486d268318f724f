"""The Python image of one pool's record. Each change is written through to the file."""

import uuid
from collections import OrderedDict
from dataclasses import asdict, dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from bpy.types import ID, Collection, Object, Text

from .. import validate
from ..blender import datablocks
from ..errors import Message
from ..prefab import encoding
from ..settings import Settings, Stats
from . import records

if TYPE_CHECKING:
    from ..prefab.restore_plan import Binding, RestorePlan

COUNTERS = ("created", "spawned", "reused", "peak")


class Status(IntEnum):
    """Where an instance is. The numbers are stored."""

    LIVE = 0
    CACHED = 1
    """Idle, in the cache."""
    WARM = 2
    """Idle, in the scene, hidden by its drivers."""
    HELD = 3
    """Idle, and untouched until the batch ends or something looks at the scene."""
    HIDDEN = 4
    """Idle, hidden in place by a timer until a call can move it."""
    BUSY = 5
    """Between two states, while hooks run."""
    BAKED = 6


# In the order of what reuse costs.
IDLE = (Status.HELD, Status.WARM, Status.HIDDEN, Status.CACHED)


@dataclass(eq=False, slots=True)
class Entry:
    """One instance, through all its lives."""

    pool: "PoolState"
    number: int
    objects: list[Any]
    """The root first. An entry may be None or refer to a deleted object."""
    users: list[int]
    """The user count of each object and then each owned data-block, outside any collection."""
    revision: int
    status: Status = Status.BUSY
    life: int = 0
    label: int = 0
    """Its number in the last episode, while it has the names that go with that."""
    has_leftovers: bool = False
    used: bool = True
    home: Any = None
    """The collection that it was last spawned into. A guess, which saves a survey."""
    doomed: bool = False
    dropped: bool = False
    binding: "Binding | None" = None

    @property
    def row(self) -> Any:
        return records.row(self.pool.fields["instances"], self.number)

    def present(self) -> list[Any]:
        return [obj for obj in self.objects if datablocks.exists(obj)]

    def data(self) -> list[Any]:
        """The data it owns. Never kept: a reference to a light dangles once its type changes."""
        return list(self.row["data"].values()) if len(self.users) > len(self.objects) else []

    def leftovers(self) -> list[ID]:
        """What its last life left behind, to be deleted at reuse."""
        blocks = self.row["litter"].values() if self.has_leftovers else ()
        return [block for block in blocks if isinstance(block, ID)]

    def set_leftovers(self, blocks: list[Any]) -> None:
        self.row["litter"] = encoding.numbered(blocks)
        self.has_leftovers = bool(blocks)

    def set_label(self, label: int) -> None:
        self.pool.labels.pop(self.label, None)
        self.label = self.row["label"] = label
        if label:
            self.pool.labels[label] = self

    def move(self, status: Status, life: int = 0) -> None:
        pool = self.pool
        # These two are read back alike, so each reuse in a batch saves a write.
        is_stored = status is Status.BUSY and self.status is Status.HELD
        pool.unfile(self)
        self.status, self.life = status, life
        pool.file(self)
        if not is_stored:
            self.row["status"] = (int(status), life)


@dataclass(eq=False)
class PoolState:
    text: Text
    key: str
    uid: str
    settings: Settings
    counters: dict[str, int]
    owners: dict[int, Entry]
    """The entry of every pooled object in the file, by the `id()` of its Python reference."""
    entries: dict[Status, OrderedDict[int, Entry]] = field(
        default_factory=lambda: {status: OrderedDict() for status in Status}
    )
    lives: dict[int, Entry] = field(default_factory=dict)
    labels: dict[int, Entry] = field(default_factory=dict)
    delayed: set[int] = field(default_factory=set)
    """The lives that have a delay."""
    lost: list[Entry] = field(default_factory=list)
    """Instances that the user deleted, whose remains the next call clears away."""
    next_number: int = 0
    staged: int = 0
    """How many of its objects are outside the cache."""
    plan: "RestorePlan | None" = None

    @classmethod
    def create(cls, key: str, settings: Settings, owners: dict[int, Entry]) -> "PoolState":
        counters = dict.fromkeys(COUNTERS, 0)
        uid = uuid.uuid4().hex
        fields: dict[str, Any] = {"key": key, "uid": uid, "counters": counters, "revision": 0}
        fields |= {"members": {}, "instances": {}}
        pool = cls(records.create(records.POOL, key, fields), key, uid, settings, counters, owners)
        pool.configure(settings)
        return pool

    @classmethod
    def read(cls, text: Text, owners: dict[int, Entry]) -> "PoolState":
        """Read a record without writing to the file, so that a panel may cause it."""
        fields: Any = text[records.POOL]
        encoding.check_format(fields, Message('The pool record "{}"', text.name))
        stored = fields["settings"].to_dict()
        settings = Settings(**stored | {"max_size": stored["max_size"] or None})
        counters = {
            name: validate.integer(fields["counters"][name], name, high=2**31 - 2**24)
            for name in COUNTERS
        }
        validate.integer(fields["revision"], "revision", high=2**30)
        encoding.pointers(fields["members"], len(fields["members"]))
        for name, kinds in (
            ("prefab", (Object, Collection)),
            ("cache", Collection),
            ("file", Text),
        ):
            if not isinstance(fields.get(name), kinds) and fields.get(name) is not None:
                raise ValueError(f"its {name} is of the wrong type")
        pool = cls(
            text, validate.key(fields["key"]), validate.key(fields["uid"]), settings, counters, {}
        )
        entries = [pool._read_entry(*row) for row in records.rows(fields["instances"].to_dict())]
        for entry in sorted(entries, key=lambda entry: entry.life):
            pool._admit(entry)
        if not owners.keys().isdisjoint(pool.owners):
            raise ValueError("it claims the objects of another pool")
        owners.update(pool.owners)
        pool.owners = owners
        return pool

    def _read_entry(self, number: int, row: Any) -> Entry:
        stored, life = row["status"]
        objects = encoding.pointers(row["objects"], len(row["objects"]), Object)
        users = [int(count) for count in row["users"]]
        encoding.pointers(row["data"], len(users) - len(objects))
        status = Status(stored)
        if not objects or type(life) is not int or (status is Status.LIVE and life < 1):
            raise ValueError(f"instance {number} has no objects or no life")
        if status in (Status.HELD, Status.BUSY):
            # An undo step or an autosave caught it in the middle of a call.
            status = Status.HIDDEN
        entry = Entry(self, number, objects, users, int(row["revision"]), status)
        entry.life = life if status is Status.LIVE else 0
        entry.label = validate.integer(row.get("label", 0), "label")
        entry.has_leftovers = "litter" in row and bool(row["litter"].values())
        if "delay" in row and entry.life:
            validate.amount(row["delay"].get("seconds", 0), "seconds")
            validate.integer(row["delay"].get("frame", 0), "frame", low=-(2**31))
            self.delayed.add(life)
        return entry

    @property
    def fields(self) -> Any:
        """Looked up each time: a kept group would read freed memory after the record is gone."""
        return self.text[records.POOL]

    @property
    def prefab(self) -> Any:
        return self.fields.get("prefab")

    @property
    def in_use(self) -> int:
        return len(self.entries[Status.LIVE]) + len(self.entries[Status.BAKED])

    @property
    def idle(self) -> int:
        return sum(len(self.entries[status]) for status in IDLE)

    def stats(self) -> Stats:
        return Stats(
            live=len(self.entries[Status.LIVE]),
            idle=self.idle,
            baked=len(self.entries[Status.BAKED]),
            pending=len(self.delayed),
            **self.counters,
        )

    def all_entries(self) -> list[Entry]:
        return [entry for entries in self.entries.values() for entry in entries.values()]

    def configure(self, settings: Settings) -> None:
        self.settings = settings
        self.fields["settings"] = asdict(settings) | {"max_size": settings.max_size or 0}

    def add(self, objects: list[Object], data: list[ID], revision: int) -> Entry:
        # One more user each: the pointer that is about to be stored.
        users = [block.users + 1 for block in (*objects, *data)]
        entry = Entry(self, self.next_number, objects, users, revision, used=False)
        row = {
            "status": (entry.status.value, 0),
            "revision": revision,
            "users": users,
            "objects": encoding.numbered(objects),
            "data": encoding.numbered(data),
        }
        records.add_row(self.fields["instances"], entry.number, row)
        self._admit(entry)
        return entry

    def _admit(self, entry: Entry) -> None:
        self.next_number = max(self.next_number, entry.number + 1)
        self.owners.update({id(obj): entry for obj in entry.objects if obj is not None})
        if entry.label:
            self.labels[entry.label] = entry
        self.file(entry)

    def file(self, entry: Entry) -> None:
        self.entries[entry.status][entry.number] = entry
        if entry.life:
            self.lives[entry.life] = entry
        if entry.status is not Status.CACHED:
            self.staged += len(entry.objects)

    def unfile(self, entry: Entry) -> None:
        del self.entries[entry.status][entry.number]
        self.lives.pop(entry.life, None)
        if entry.status is not Status.CACHED:
            self.staged -= len(entry.objects)

    def drop(self, entry: Entry) -> None:
        """Stop counting an instance. Its row stays until `erase`."""
        if entry.dropped:
            return
        entry.dropped = True
        self.unfile(entry)
        self.delayed.discard(entry.life)
        self.labels.pop(entry.label, None)

    def erase(self, entry: Entry) -> None:
        self.drop(entry)
        self.disown(entry)
        records.remove_row(self.fields["instances"], entry.number)

    def disown(self, entry: Entry) -> None:
        for obj in entry.objects:
            self.owners.pop(id(obj), None)
