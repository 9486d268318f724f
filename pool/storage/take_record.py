"""The stored form of a take."""

import json
import uuid
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Collection, Object, Text
from mathutils import Euler

from .. import validate
from ..blender import compat, datablocks
from ..blender.datablocks import PREFIX
from ..errors import DamagedError, Message, PoolError
from ..geometry.rows import Ints
from ..prefab import encoding
from ..prefab.clips import Mode
from . import cues, lives, records
from .cues import Cues
from .lives import LIFE_COLUMNS, SAMPLE_COLUMNS, LifeVariant, Lives
from .records import Field, Group, Record

# On the collection of an emitter's bake, so that a copy of both still knows whose shots it holds.
EMITTER_KEY = f"{PREFIX}_shots_of"
# Single spawns gather in a chunk until it has this many samples.
_CHUNK_SIZE = 256


class TakeRecord(Record):
    ROLE = f"{PREFIX}_take"
    FORMAT = 3

    uid = Field(validate.key)
    count = records.integer()
    emitter = records.optional(Object)
    settings = records.optional(str)
    """The emitter's settings at the last bake, as JSON."""
    scenery = records.optional(int)
    """The checksum of the emitter, its path and its colliders at the last bake."""
    collection = records.optional(Collection)
    """Where its bake is."""
    baked_count = records.integer(0)
    """How many of the lives its last bake had."""
    baked_cues = records.integer(0)
    """And how many of the cues."""
    baked_stretch = records.optional(float)
    """The Time Stretching that it was made for."""
    most_poses = records.integer(0)
    """No less than the frames of all lives that have cues."""
    _ids = records.optional(str, key="ids")
    """As JSON, the id of each life that came from a table."""
    is_scripted = records.integer(0)
    """1 once a script has added lives. A take without ids may lack this."""
    _chunks = Field(records.group, {}, key="chunks")
    _chunk_count = records.integer(0, key="chunk_count")
    _samples = records.integer(0, key="samples")
    _cue_chunks = Field(records.group, {}, key="cues")
    _cue_chunk_count = records.integer(0, key="cue_chunk_count")
    _json_lives = Field(records.group, {}, key="lives")
    """Format 1 has each life as JSON."""

    @classmethod
    def new(cls, name: str, uid: str = "") -> "TakeRecord":
        return cls.create(name, key=name, uid=uid or uuid.uuid4().hex, count=0)

    @classmethod
    def by_name(cls) -> dict[str, "TakeRecord"]:
        named = [(record.name, record) for record in reversed(cls.all())]
        return {name: record for name, record in named if name.strip()}

    @classmethod
    def named(cls, name: str) -> "TakeRecord | None":
        """Return the record of a take."""
        return cls._by_text(name) or cls.by_name().get(name)

    @classmethod
    def _by_text(cls, name: str) -> "TakeRecord | None":
        """Return the record whose text is still called as it was made, which most are."""
        text = bpy.data.texts.get((f".{cls.ROLE} {name}", None))
        if text and cls(text).name == name:
            compat.drop_twin(text, cls.ROLE)
            return cls(text)
        return None

    @classmethod
    def of_emitter(cls, obj: Object) -> "TakeRecord | None":
        """Return the record of the take that was baked from `obj`, which is in a scene."""
        # Its collection is one user, and a record would be another. To find that takes a pass.
        if obj.users < 2:
            return None
        if (record := cls._by_text(obj.name)) and record.group.get("emitter") == obj:
            return record
        texts = datablocks.users([obj], {"TEXT"})[obj]
        names = sorted(cls(text).name for text in texts if isinstance(text, Text))
        found = filter(None, map(cls.named, filter(None, names)))
        return next((record for record in found if record.group.get("emitter") == obj), None)

    @property
    def name(self) -> str:
        name = self.group.get("key")
        return name if isinstance(name, str) else ""

    @property
    def uid_if_any(self) -> str:
        """Also for a record that cannot be read."""
        return str(self.group.get("uid"))

    @property
    def samples(self) -> int:
        """How many placements its lives have. A file may lack the running total."""
        return self._samples or (len(self.lives().location) if self.count else 0)

    def mark_collection(self) -> None:
        """Let the collection of an emitter's bake point at the emitter."""
        if self.collection and self.emitter and datablocks.is_local(self.collection):
            self.collection[EMITTER_KEY] = self.emitter

    @property
    def ids(self) -> list[int | str | None]:
        """The id that each life had in its table, or None. The list ends with the last table."""
        with suppress(ValueError):
            if isinstance(ids := json.loads(self._ids or "[]"), list):
                return ids
        raise self._wrong("ids")

    @ids.setter
    def ids(self, ids: Sequence[int | str | None]) -> None:
        self._ids = json.dumps(ids)

    def damaged(self, cause: str) -> DamagedError:
        name = self.group.get("key")
        message = 'The take "{}" is damaged: {}. Clear it, and record it again.'
        return DamagedError(message, name, cause)

    def lives(self) -> Lives:
        if self.format == 1:
            pieces = [self._from_json(str(row)) for _number, row in self.rows(self._json_lives)]
        else:
            pieces = list(map(self._chunk, range(self._chunk_count)))
        if not pieces or sum(map(len, pieces)) != self.count:
            raise self._wrong("count")
        chunks = map(self._cue_chunk, range(self._cue_chunk_count))
        return replace(lives.joined(pieces), cues=Cues.joined(list(chunks)))

    def outlines(self, numbers: Ints) -> Lives:
        """Return some lives without their placements and cues, reading only what that needs."""
        if self.format < self.FORMAT:
            return self.lives().chosen(numbers)
        chunks, distinct = range(self._chunk_count), np.unique(numbers)
        pieces: list[Lives] = []
        waiting = distinct
        while len(waiting):
            number = bisect_right(chunks, waiting[0], key=self._first_life) - 1
            chunk, rows = self._chunk(number, placed=False), waiting - self._first_life(number)
            if not 0 <= rows[0] < len(chunk):
                raise self._wrong("first")
            pieces.append(chunk.chosen(rows[rows < len(chunk)]))
            waiting = waiting[rows >= len(chunk)]
        return lives.joined(pieces).chosen(np.searchsorted(distinct, numbers))

    def replace(self, new: Lives) -> None:
        self._chunks, self._chunk_count, self.count, self.format = {}, 0, 0, self.FORMAT
        del self._json_lives, self._samples, self._cue_chunks, self._cue_chunk_count
        self.append(new)
        self.most_poses = int(new.frames[np.unique(new.cues.life)].sum(dtype=np.int64))

    def append(self, new: Lives) -> None:
        if self.format < self.FORMAT:
            return self.replace(lives.joined([self.lives(), new] if self.count else [new]))
        if not self._chunks:
            self._chunks = {}
        number, count = self._chunk_count, self.count + len(new)
        samples, added = self.samples + len(new.location), new.cues.after(self.count)
        if number and len(new.location) < _CHUNK_SIZE > self._stored(number - 1).get("samples", 0):
            number -= 1
            new = lives.joined([self._chunk(number), new])
        records.add_row(self._chunks, number, _encode(new) | {"first": count - len(new)})
        self._chunk_count, self.count, self._samples = number + 1, count, samples
        return self.add_cues(added)

    def add_cues(self, new: Cues) -> None:
        if not len(new):
            return
        if self.format < self.FORMAT:
            self.replace(self.lives())
        if not (number := self._cue_chunk_count):
            self._cue_chunks = {}
        elif len(new) < _CHUNK_SIZE > len(last := self._cue_chunk(number - 1)):
            number, new = number - 1, Cues.joined([last, new])
        records.add_row(self._cue_chunks, number, cues.encode(new))
        self._cue_chunk_count = number + 1

    def _cue_chunk(self, number: int) -> Cues:
        try:
            return cues.decode(records.find_row(self._cue_chunks, number), self.count)
        except PoolError as error:
            raise self._wrong("cues") from error

    def _first_life(self, number: int) -> int:
        if type(first := self._stored(number).get("first")) is not int:
            raise self._wrong("first")
        return first

    def _wrong(self, key: str) -> DamagedError:
        return self.damaged(Message('"{}" is missing or wrong', key))

    def _stored(self, number: int) -> Group:
        chunk = records.find_row(self._chunks, number)
        if (
            chunk is None
            or not hasattr(chunk, "to_dict")
            or not {"count", "styles"} <= set(chunk.keys())
        ):
            raise self._wrong("chunks")
        return chunk

    def _chunk(self, number: int, *, placed: bool = True) -> Lives:
        chunk, columns = self._stored(number), {}
        count, samples = chunk["count"], chunk.get("samples")
        if type(count) is not int or not 0 < count <= self.count:
            raise self._wrong("count")
        for name, (_dtype, width, _default) in (LIFE_COLUMNS | SAMPLE_COLUMNS).items():
            if name in chunk and (placed or name in LIFE_COLUMNS):
                rows = count if name in LIFE_COLUMNS else samples
                if not hasattr(chunk[name], "typecode") or len(chunk[name]) / width != rows:
                    raise self._wrong(name)
                columns[name] = (
                    np.array(chunk[name]).reshape(-1, width) if width > 1 else np.array(chunk[name])
                )
        frames, sampled = columns.get("frames", np.ones(count)), columns.get("sampled", 0)
        if frames.min() < 1 or count + (frames * sampled).sum() != samples:
            raise self._wrong("frames")
        columns["sampled"] = np.multiply(sampled, placed)
        found = Lives.of(count, self._styles(chunk["styles"]), **columns)
        for name, limit in (("style", len(found.styles)), ("mode", Mode.PADDED), ("sampled", 2)):
            if not ((getattr(found, name) >= 0) & (getattr(found, name) < limit)).all():
                raise self._wrong(name)
        return found

    def _styles(self, stored: object) -> list[LifeVariant]:
        groups = encoding.stamp(stored)
        styles = [
            LifeVariant(style.get("pool"), style.get("clip"), style.get("text"))  # type: ignore[arg-type]
            for style in (groups.values() if isinstance(groups, dict) else ())
            if isinstance(style, dict)
        ]
        for pool, clip, text in styles:
            kinds = (pool, str), (clip, str | Action | None), (text, str | None)
            if not all(isinstance(value, kind) for value, kind in kinds):
                raise self._wrong("styles")
        return styles

    def _from_json(self, text: str) -> Lives:
        try:
            life = json.loads(text)
            columns = zip(*map(_sample_of_format_1, life["places"]), strict=True)
            given = {name: life[name] for name in ("frame", "frames", "velocity", "gravity")}
            given |= dict(zip(SAMPLE_COLUMNS, columns, strict=True))
            style = LifeVariant(str(life["pool"]), None, life["text"])
            return Lives.of(1, [style], sampled=len(life["places"]) > 1, **given)
        except (LookupError, TypeError, ValueError) as error:
            raise self._wrong("lives") from error


def _sample_of_format_1(place: list[Any]) -> tuple[object, ...]:
    location, rotation, order, scale = place
    if order:
        rotation = [*rotation, np.nan] if order == "XYZ" else Euler(rotation, order).to_quaternion()
    return location or [np.nan] * 3, (rotation or [np.nan] * 4)[:], scale or [np.nan] * 3


def _encode(new: Lives) -> dict[str, object]:
    """Flat arrays, without the columns that hold only their default."""
    styles = encoding.numbered(style._asdict() for style in new.styles)
    stored: dict[str, object] = {"count": len(new), "samples": len(new.location), "styles": styles}
    for name, (dtype, _width, default) in (LIFE_COLUMNS | SAMPLE_COLUMNS).items():
        values = getattr(new, name)
        if not (np.isnan(values) if np.isnan(default) else values == default).all():
            stored[name] = np.ascontiguousarray(values, dtype).ravel()
    return stored
