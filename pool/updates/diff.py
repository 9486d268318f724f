"""Bringing one live instance up to its prefab, with what was changed on it kept.

A fresh copy shows what the instance would be if it were spawned now. The instance keeps
its objects where it can, and takes from the twin the parts and data that it cannot make of its own.
"""

from collections.abc import Container
from typing import Any, cast

import numpy as np
from bpy.types import ID, Collection, Object

from ..blender import transform
from ..blender.transform import Channels
from ..copies.trash import recast
from ..prefab import values, warm
from ..prefab.aspects import ANIMATION, DRIVERS, KINDS, PROPERTIES
from ..prefab.aspects.animation import TRACK_NAME
from ..prefab.aspects.base import Builtin, Timed
from ..prefab.aspects.content import Content, DataSettings
from ..prefab.aspects.objects import PARENTING, TRANSFORM
from ..prefab.clips import Mode
from ..prefab.restore_plan import PartValues
from ..storage.entries import Entry
from ..storage.origins import Baseline, Given, with_inner
from . import write
from .merge import merge, merge_animation, outline
from .write import Wanted

_DATA_ASPECTS: list[Builtin] = [*PROPERTIES, DataSettings(), ANIMATION, DRIVERS]
_ROTATION = ("rotation_mode", "rotation_euler", "rotation_quaternion", "rotation_axis_angle")

Members = dict[str, ID | None]


class InstanceUpdate:
    """Works out what each member is to be. Nothing is lost until `write` is called."""

    def __init__(
        self, entry: Entry, base: Baseline, fresh: Entry, new: Baseline, placed: Container[Object]
    ) -> None:
        self._entry, self._base, self._new = entry, base, new
        for obj in (*entry.present(), *fresh.objects):
            # The next recycle brings the drivers back.
            warm.remove(obj)
        self.fresh_blocks = new.members_of(fresh)
        own = base.members_of(entry)
        own = {k: None if isinstance(b, Object) and b not in placed else b for k, b in own.items()}
        was = base.bound(own)
        # The twin's keys, for the members that the prefab has replaced by their like.
        self._keys = {key: key for key in own} | self._namesakes(own)
        self._own = {self._keys[key]: block for key, block in own.items()}
        self._was = {self._keys[key]: state for key, state in was.items() if key in own}
        self.blocks = with_inner(self._choose_objects() | self._choose_data())
        """What the instance will consist of. None for a part that the user has deleted."""
        self._edited = self._edited_strays()
        self._successors: dict[object, Any] = {
            side[key]: block
            for side in (self.fresh_blocks, self._own)
            for key, block in self.blocks.items()
            if side.get(key) is not None and (block is not None or side is self.fresh_blocks)
        }
        self._wanted = {key: self._merge(key) for key, block in self.blocks.items() if block}
        root = entry.objects[0]
        self._wanted[new.keys[0]][:0] = [
            (PARENTING, PARENTING.capture(root)),
            (TRANSFORM, self._placement(TRANSFORM.capture(root))),
        ]

    def _namesakes(self, own: Members) -> dict[str, str]:
        base, new = self._base, self._new
        free = {n: k for k, n in zip(new.object_keys, new.names, strict=True) if k not in own}
        found = {}
        for key, name in zip(base.object_keys, base.names, strict=True):
            if key in own and key not in self.fresh_blocks:
                is_root = key == base.keys[0] and name and new.names[0]
                other = free.pop(new.names[0] if is_root else name, None)
                types = {
                    getattr(b, "type", None) for b in (own[key], self.fresh_blocks.get(other or ""))
                }
                if other and len(types) == 1:
                    found[key] = other
        return found

    def _choose_objects(self) -> Members:
        chosen = {key: self._own.get(key, self.fresh_blocks[key]) for key in self._new.object_keys}
        chosen[self._new.keys[0]] = (
            chosen[self._new.keys[0]] or self.fresh_blocks[self._new.keys[0]]
        )
        deleted = {self.fresh_blocks[key] for key, obj in chosen.items() if obj is None}
        # A new part of one that the user has deleted would have no place.
        while orphans := [
            key
            for key, obj in chosen.items()
            if obj and key not in self._own and cast(Object, obj).parent in deleted
        ]:
            deleted.update(map(chosen.get, orphans))
            chosen |= dict.fromkeys(orphans)
        return chosen

    def _choose_data(self) -> Members:
        """The twin's data where the prefab's has another content, unless the user has edited it."""
        now = dict(zip(self._new.keys, self._new.states, strict=True))
        unshared, chosen = self._entry.own_data(), {}
        for key in self._new.data_keys:
            own = self._own.get(key)
            family = [k for k in self._was | now if k.partition(".")[0] == key]
            is_behind = any(_shape(self._was.get(k)) != _shape(now.get(k)) for k in family)
            # A write to data that the user's duplicate shares would change that too.
            is_spent = (is_behind or own not in unshared) and not any(
                map(self._is_reshaped, family)
            )
            takes_twin = own is None or isinstance(own, Collection) or is_spent
            chosen[key] = self.fresh_blocks[key] if takes_twin else own
        return chosen

    def _capture_data(self, key: str) -> PartValues:
        block: Any = self._own[key]
        was = self._was[key]
        state = {a.name: a.capture(block) for a in _DATA_ASPECTS if a.name in was}
        if Content.name in was:
            # Whether weights counted depends on the prefab of that time.
            sums = (Content(weights=weights).capture(block) for weights in (False, True))
            state[Content.name] = was[Content.name] if was[Content.name] in sums else None
        return state

    def _is_reshaped(self, key: str) -> bool:
        if key not in self._was or self._own[key] is None:
            return False
        return _shape(self._capture_data(key)) != _shape(self._was[key])

    def _edited_strays(self) -> set[ID | None]:
        """The data that the user has edited, and that a new instance would no longer own."""
        edited: set[ID | None] = set()
        for key, block in self._own.items():
            was, top = self._was.get(key, {}), key.partition(".")[0]
            if isinstance(block, Object):
                for aspect in KINDS[self._base.kind]:
                    owned = [
                        item for item in aspect.owns(block) if item not in self.blocks.values()
                    ]
                    if (
                        owned
                        and was.get(aspect.name)
                        and not aspect.matches(block, was[aspect.name])
                    ):
                        edited.update(owned)
            elif block and was and top not in self.blocks and self._capture_data(key) != was:
                edited.add(self._own[top])
        return edited - {self._own.get(key) for key in self.blocks}

    def _merge(self, key: str) -> Wanted:
        own: Any = self._own.get(key)
        fresh: Any = self.fresh_blocks.get(key)
        if fresh is None:
            return []
        state = self._new.states[self._new.keys.index(key)]
        aspects = KINDS[self._new.kind] if isinstance(fresh, Object) else _DATA_ASPECTS
        was = self._was.get(key, {}) if own else {}
        wanted: Wanted = []
        for aspect in (aspect for aspect in aspects if aspect.name in state):
            value = self._succeeded(aspect.capture(fresh))
            if aspect.name in was:
                now = self._succeeded(aspect.capture(own))
                # Edited data must count as the user's choice, although it is the same data-block.
                then = values.substitute(
                    self._as_spawned(aspect, was[aspect.name], now),
                    lambda item: None if item in self._edited else self._successors.get(item, item),
                )
                value = (merge_animation if aspect is ANIMATION else merge)(then, now, value)
            wanted.append((aspect, value))
        return wanted

    def _succeeded(self, value: object) -> Any:
        return values.substitute(value, lambda item: self._successors.get(item, item))

    def _as_spawned(self, aspect: Builtin, value: Any, now: Any) -> Any:
        """A value of the origin, with what the clip and the start of this life made of it."""
        playback = self._entry.row.playback if self._entry.has_playback else None
        if playback is None or not isinstance(aspect, Timed):
            return value
        if aspect is ANIMATION and playback.mode is not Mode.SHIFTED and now:
            names = {TRACK_NAME, *(track["name"] for track in (value["tracks"] if value else ()))}
            return now | {
                "action": None,
                "tracks": [t for t in now["tracks"] if t["name"] in names],
            }
        first = self._base.first_frame
        return value if first is None else aspect.shifted(value, playback.start - first)

    def _placement(self, own: Channels) -> Channels:
        """It stays where it is. A rotation or a scale that came from the prefab follows that."""
        was, new = self._base.placement, self._new.placement
        if self._entry.given & Given.RELATIVE:
            return _rebased(own, was, new)
        merged: Channels = merge(was, own, new) | {"location": own["location"]}
        for names, option in ((_ROTATION, Given.ROTATION), (("scale",), Given.SCALE)):
            is_own = self._entry.given & option or any(own[name] != was[name] for name in names)
            merged |= {name: (own if is_own else new)[name] for name in names}
        return merged

    def was_hidden(self, key: str) -> bool:
        return any(self._keys.get(self._base.keys[index]) == key for index in self._base.hidden)

    def write(self) -> tuple[dict[Object, Object], list[Object]]:
        """Return the objects that their twins must replace, and those that follow only in part."""
        unshared = self._entry.own_data()
        for key in self._new.data_keys:
            own, block = self._own.get(key), self.blocks[key]
            if isinstance(block, Collection):
                self._refill(block)
            if own and block and own != block and own in unshared:
                # The user's drivers may read it.
                own.user_remap(block)
        # Data first, as the objects read it. Twice, as a parent may have to let go of its own.
        keys = sorted(self._wanted, key=lambda key: isinstance(self.blocks[key], Object))
        failed = [key for key in keys if not self._write(key)]
        replaced: dict[Object, Object] = {}
        partial: list[Object] = []
        for key in [key for key in failed if not self._write(key)]:
            own, fresh = self.blocks[key], self.fresh_blocks[key]
            if not (isinstance(own, Object) and isinstance(fresh, Object)):
                partial.append(self._entry.objects[0])
            elif own != fresh and write.write(fresh, self._wanted[key], own):
                self.blocks[key] = replaced[own] = fresh
            else:
                partial.append(own)
        return replaced, partial

    def _write(self, key: str) -> bool:
        fresh = self.fresh_blocks.get(key)
        wanted = [(aspect, values.substitute(value, recast)) for aspect, value in self._wanted[key]]
        return fresh is None or write.write(recast(self.blocks[key]), wanted, fresh)

    def _refill(self, mirror: Collection) -> None:
        # All of them, as a Boolean modifier's result depends on the order.
        objects = list(mirror.objects)
        for obj in objects:
            mirror.objects.unlink(obj)
        for obj in objects:
            if isinstance(successor := self._successors.get(obj, obj), Object):
                mirror.objects.link(successor)


def _rebased(own: Channels, was: Channels, new: Channels) -> Channels:
    """`own`, turned and scaled against `new` as it has been against `was`."""
    mine, before, after = map(transform.rotation_of, (own, was, new))
    turn = None if before == after else mine @ before.inverted() @ after
    factors = zip(own["scale"], was["scale"], new["scale"], strict=True)
    scale = tuple(a if b == c else a / (b or 1) * c for a, b, c in factors)
    channels = transform.Placement(None, turn, scale).channels(
        merge(was, own, new) | {name: own[name] for name in ("location", *_ROTATION)}
    )
    # As Blender will store them, so that a comparison finds them written.
    return channels | {
        name: tuple(np.array(channels[name], np.float32).tolist()) for name in transform.CHANNELS
    }


def _shape(state: PartValues | None) -> object:
    """What can only change with the data-block itself."""
    return state and (state.get(Content.name), outline(state.get(DataSettings.name)))
