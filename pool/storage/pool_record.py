"""The stored form of a pool and its instances."""

import json
import uuid
from collections.abc import Iterator
from dataclasses import asdict, fields
from enum import IntEnum
from itertools import count

from bpy.types import ID, Collection, Object, Scene, Text

from .. import validate
from ..blender.datablocks import PREFIX
from ..blender.hierarchy import Prefab
from ..errors import DamagedError, Message, PoolError
from ..prefab import encoding
from ..prefab.snapshot import Snapshot
from ..settings import Settings
from . import records
from .crowd_record import CrowdRecord, playback_field
from .records import Field, Nested, Record

COUNTERS = ("created", "spawned", "reused", "peak")


class Need(IntEnum):
    """For how long a pool's instances need something. The numbers are stored."""

    NEVER = 0
    WHILE_BAKED = 1
    ALWAYS = 2


def _read_need(value: object) -> Need:
    return Need(validate.integer(int(value) if isinstance(value, bool) else value, "", high=2))


def _read_settings(value: object) -> Settings:
    stored = records.group(value)
    known = {field.name: stored[field.name] for field in fields(Settings) if field.name in stored}
    known["max_size"] = known.get("max_size") or None
    known["size"] = known.get("size") or None
    known["forward"] = known.get("forward") or None
    known["speeds"] = _read_speeds(known.get("speeds", "{}"))
    return Settings(**known)


def _read_json(value: object) -> object:
    try:
        return json.loads(str(value))
    except ValueError as error:
        raise PoolError from error


def _read_life_data(value: object) -> str | None:
    return None if value is None or _read_json(value) is None else str(value)


def _read_speeds(value: object) -> dict[str, float | None]:
    """Read speeds from JSON, as the name of a clip can be too long for a key."""
    speeds = _read_json(value)
    if not isinstance(speeds, dict):
        raise PoolError
    records.require(all(isinstance(speed, int | float | None) for speed in speeds.values()))
    return dict(speeds)


def _stored_settings(settings: Settings) -> dict[str, object]:
    unset = {"max_size": settings.max_size or 0, "size": settings.size or 0.0}
    walking = {"forward": settings.forward or "", "speeds": json.dumps(settings.speeds)}
    return asdict(settings) | unset | walking


def _read_counters(value: object) -> dict[str, int]:
    stored = records.group(value)
    return {name: validate.integer(stored.get(name), name, high=2**31 - 2**24) for name in COUNTERS}


def _read_materials(value: object) -> dict[ID, list[ID | None]]:
    rows = [encoding.pointers(row, ID) or [] for row in records.group(value).values()]
    records.require(all(rows))
    return {data: materials for data, *materials in rows if data}


def _stored_materials(noted: dict[ID, list[ID | None]]) -> dict[str, object]:
    return encoding.numbered(encoding.numbered([data, *noted[data]]) for data in noted)


class PoolRecord(Record):
    ROLE = f"{PREFIX}_pool"
    FORMAT = 2

    key = Field(validate.key)
    uid = Field(validate.key)
    settings = Field(_read_settings)
    counters = Field(_read_counters)
    prefab: Field[Prefab | None] = records.optional(Object, Collection)
    is_collection = Field(bool, key="collection")
    """What the prefab was, for after it has been deleted."""
    file = records.optional(Text)
    name = records.optional(str)
    """Which object or collection of the file was picked."""
    upright = Field(bool, False)
    """Whether the rotation and scale of a file's root belong to the model. Not in older pools."""
    cache = records.optional(Collection)
    source = records.optional(int)
    """The checksum of the offline data that the snapshot follows."""
    own_clock = Field(_read_need, 0, int, key="was_baked")
    """Whether instances own their keyed data, so that lives can start it anew."""
    root_empty = Field(_read_need, 0, int)
    """Whether a clip moves the root, so that an empty must take the placement."""
    _members = records.blocks(ID, key="members")
    _member_ids = Field(records.integers, [], key="member_ids")
    _next_id = records.integer(0, key="next_member_id")
    inner = records.integer(0)
    """How many data-blocks come with those, such as shape keys."""
    revision = records.integer()
    """Grows with each change of the members."""
    factor = records.optional(float)
    """What the model is scaled by, if `size` or `physics` is set."""
    body = records.optional(Object)
    """The convex body that each instance has a copy of."""
    is_sized = Field(bool, False, key="sized")
    """Whether those two were measured from this snapshot."""
    measured_speeds = Field(_read_speeds, "{}", json.dumps)
    """For the panel: each clip's units a frame before `factor`, as they were last measured."""
    measured_forward = records.optional(str)
    """Likewise. None if the clips have not been measured."""
    shared_materials = Field(_read_materials, {}, _stored_materials)
    """The materials of the data that instances share, from before their lives."""
    last_use = records.optional(float)
    """Higher for a pool that was used later."""
    instances = Field(records.group)
    _crowds = Field(records.group, {}, key="crowds")
    _origins = Field(records.group, {}, key="origins")

    @classmethod
    def new(cls, key: str, settings: Settings) -> "PoolRecord":
        empty = {"counters": dict.fromkeys(COUNTERS, 0), "members": {}, "instances": {}}
        stored, uid = _stored_settings(settings), uuid.uuid4().hex
        return cls.create(key, key=key, uid=uid, settings=stored, revision=0, upright=True, **empty)

    @property
    def is_upright(self) -> bool:
        return self.upright and self.file is not None

    def damaged(self, cause: str) -> DamagedError:
        return DamagedError(
            'The pool record "{}" cannot be used: {}. '
            "Run Check with Repair to remove it; its objects become yours.",
            self.text.name,
            cause,
        )

    def has_key(self, key: str) -> bool:
        """Also for a record that cannot be read."""
        return bool(self.group.get("key") == key)

    def configure(self, settings: Settings) -> None:
        self.group["settings"].update(_stored_settings(settings))

    @property
    def members(self) -> list[ID | None]:
        """The prefab's objects and data of which each instance has a copy."""
        return self._members

    @members.setter
    def members(self, members: list[ID | None]) -> None:
        ids = self.ids_of(members)
        self._next_id = max(self._next_id, len(self._members), max(ids) + 1)
        self._members, self._member_ids = members, ids

    def ids_of(self, members: list[ID | None]) -> list[int]:
        """A number for each, which it keeps while it is a member, whatever its name and place."""
        stored = self._members
        ids = self._member_ids if len(self._member_ids) == len(stored) else range(len(stored))
        if members == stored:
            return list(ids)
        # A root empty is None in the first place, and a deleted member in any other.
        known: dict[ID | None, list[int]] = {}
        for place, member in enumerate(stored):
            if member is not None or not place:
                # A mesh is listed once for each part that gets a copy of it.
                known.setdefault(member, []).append(ids[place])
        free = count(max(self._next_id, len(stored)))
        return [known[member].pop(0) if known.get(member) else next(free) for member in members]

    def origin(self, number: int) -> object:
        return self._origins.get(str(number))

    def add_origin(self, stored: dict[str, object]) -> int:
        """Return its number, which is that of an equal one if there is one."""
        if not self._origins:
            self._origins = {}
        known = {int(key): group for key, group in self._origins.items() if key.isdecimal()}
        for number, group in known.items():
            if encoding.stamp(group) == stored:
                return number
        self._origins[str(number := max(known, default=0) + 1)] = stored
        return number

    def keep_origins(self, numbers: set[int]) -> None:
        for key in set(self._origins.keys()) - set(map(str, numbers)):
            del self._origins[key]

    def snapshot(self) -> Snapshot:
        what = Message('The offline data of the pool "{}"', self.key)
        return encoding.decode(self.group.get("snapshot"), what, "Run Check with Repair.")

    def store_snapshot(self, snapshot: Snapshot) -> None:
        encoded = encoding.encode(snapshot)
        if encoding.stamp(self.group.get("snapshot")) != encoded:
            self.group["snapshot"] = encoded
            del self.is_sized

    def start_afresh(self) -> None:
        del self.source, self.shared_materials, self.is_sized
        del self.measured_speeds, self.measured_forward

    def forget_prefab(self) -> None:
        """Point at nothing of the prefab any more."""
        self.start_afresh()
        self.group.pop("snapshot", None)
        del self.prefab, self.body, self._origins, self._member_ids
        self._members = []

    def crowds(self) -> list[CrowdRecord]:
        return [CrowdRecord(self, key, group) for key, group in self._crowds.items()]

    def crowd(self, key: str) -> CrowdRecord | None:
        group = self._crowds.get(key)
        return None if group is None else CrowdRecord(self, key, group)

    def last_crowd(self) -> CrowdRecord | None:
        keys = list(self._crowds.keys())
        return self.crowd(keys[-1]) if keys else None

    def crowds_named(self, name: str) -> list[CrowdRecord]:
        """Return those of that name, of which all but one are bakes or were deleted."""
        groups = self._crowds.items()
        return [CrowdRecord(self, key, group) for key, group in groups if group["name"] == name]

    def add_crowd(self, name: str) -> CrowdRecord:
        # An earlier release would take the models for damage.
        self.format = self.FORMAT
        if not self._crowds:
            self._crowds = {}
        key = uuid.uuid4().hex
        self._crowds[key] = {"name": name, "models": {}}
        return CrowdRecord(self, key, self._crowds[key])

    def remove_crowd(self, crowd: CrowdRecord) -> None:
        del self._crowds[crowd.key]

    def all_rows(self) -> Iterator[tuple[int, "Row"]]:
        """Copies of the rows, which are faster to read."""
        for number, stored in self.rows(self.instances):
            yield number, Row(self, stored)

    def row(self, number: int) -> "Row":
        return Row(self, records.row(self.text[self.ROLE]["instances"], number))

    def add_row(self, number: int, status: int, objects: list[Object]) -> None:
        row = Row(self, {})
        row.status, row.revision = [status, 0], self.revision
        # One more user each: the pointer that is about to be stored.
        row.users = [obj.users + 1 for obj in objects]
        row.objects, row.data = [*objects], []
        records.add_row(self.instances, number, row.group)


class StoredDelay(Nested):
    seconds = Field(lambda value: None if value is None else validate.amount(value, ""))
    frame = records.optional(int)
    scene = records.optional(Scene)
    """The scene whose frame it is."""


class Row(Nested):
    """One instance."""

    status = Field(records.integers)
    """A `Status`, and the number of the life."""
    revision = records.integer()
    objects = records.blocks(Object)
    data = records.blocks(ID)
    """What it owns. None for the data of its objects, which a pointer would make multi-user."""
    marks = Field(records.group, {})
    """For each of those, the position in `data` by the mark that the data-block carries."""
    users = Field(records.integers)
    """The user count of each object and then each data-block, when it was new."""
    leftovers = records.blocks(ID, {}, key="litter")
    """What its last life left behind, to be deleted at reuse."""
    playback = playback_field()
    """What its life plays, if that is not simply the prefab's animation."""
    origin = records.integer(0)
    """The number of what its life began as. 0 if an earlier release spawned it."""
    given = records.integer(0)
    """Which options that spawn was given."""
    life_data = Field(_read_life_data)
    """The `data` of its life, as JSON."""
    take = records.optional(str)
    lives = Field(records.integers, [])
    """Those of the take that it plays."""
    checksums = Field(records.integers, [])
    """Of the actions that the bake of the take wrote."""
    _delay = Field(lambda value: None if value is None else records.group(value), key="delay")

    @property
    def delay(self) -> StoredDelay | None:
        return None if self._delay is None else StoredDelay(self._record, self._delay)

    def add_delay(self) -> StoredDelay:
        if self._delay is None:
            self._delay = {}
        return StoredDelay(self._record, self._delay)

    def remove_delay(self) -> None:
        del self._delay
