"""What an emitter is told. A new setting needs a default at which old bakes stay as they are."""

import itertools
import json
import math
from dataclasses import dataclass, fields, replace

from bpy.types import Collection, Object

from .. import validate
from ..errors import PoolError

# Past this, a flight leaves the range in which 32 bits tell one frame's place from the next.
MAX_SETTING = 1e6
# Less counts as none, as the formulas divide by it.
LEAST_DRAG = 1e-4


@dataclass(frozen=True, kw_only=True)
class Spawner:
    """What an emitter and its events both have."""

    pool: str = ""
    count: int = 1
    life: int = 8
    speed: float = 0
    spread: float = 0
    gravity: float = 0
    size: float = 1
    text: str = "NONE"
    number_min: int = 1
    number_max: int = 99
    lines: str = ""
    color_random: float = 0
    action: str = ""
    loop: bool = False


@dataclass(frozen=True, kw_only=True)
class Share:
    """A further pool, and how many spawns it gets for each one of the emitter's own pool."""

    pool: str = ""
    share: float = 1


@dataclass(frozen=True, kw_only=True)
class Event(Spawner):
    on: str = "HIT"
    upright: bool = False
    bounce: bool = False
    inherit_color: bool = False
    inherit_transform: bool = True
    random: float = 0
    stream: int = 0
    """The number of its random numbers, or 0 to take that from its place in the list."""


@dataclass(frozen=True, kw_only=True)
class Emitter(Spawner):
    mode: str = "RATE"
    frame_start: int = 1
    frame_end: int = 100
    rate: float = 6
    marker: str = "Fire"
    delay: int = 0
    seed: int = 0

    emit_from: str = "ORIGIN"
    source: Object | None = None
    density: str = ""
    use_normal: bool = False
    offset: tuple[float, ...] = (0, 0, 0)
    target: Object | None = None

    axis: str = "Z"
    align: bool = False
    inherit: float = 0
    drag: float = 0
    spin: float = 0
    tumble: bool = False
    path: Object | None = None
    path_width: float = 0
    spacing: float = 0
    at_end: str = "DIE"

    gaits: bool = False
    ground: Object | Collection | None = None
    tilt: float = 0

    mix: tuple[Share, ...] = ()
    size_random: float = 0
    speed_random: float = 0
    life_random: float = 0
    spin_random: float = 0
    phase_random: float = 0

    collision: str = "NONE"
    colliders: Collection | None = None
    bounce: float = 0.5
    friction: float = 0.5
    radius: float = 0

    events: tuple[Event, ...] = ()
    output: str = "OBJECTS"

    @property
    def all_events(self) -> list[Event]:
        """Return the events that have a pool, each with the number of its random stream."""
        numbers = itertools.count(2)
        return [replace(e, stream=e.stream or next(numbers)) for e in self.events if e.pool]

    @property
    def shares(self) -> dict[str, float]:
        """Return the share of each pool that the shots come from, the emitter's own first."""
        found = {self.pool: 1.0}
        for entry in self.mix:
            if entry.pool and entry.share:
                found[entry.pool] = found.get(entry.pool, 0) + entry.share
        return found

    @property
    def keys(self) -> list[str]:
        """Return the keys of all pools that it spawns from."""
        return [*self.shares, *(event.pool for event in self.all_events)]

    @property
    def has_source(self) -> bool:
        """Whether its shots start on the points or faces of an object."""
        return self.emit_from in ("POINTS", "FACES")

    @property
    def aims(self) -> bool:
        """Whether its shots go for a target. Those on a path cannot."""
        return bool(self.target and not self.path)

    @property
    def collides(self) -> bool:
        """Whether its shots do, or the spawns of an event."""
        return self.collision != "NONE" or any(event.bounce for event in self.all_events)

    @property
    def is_herd(self) -> bool:
        """Whether its shots keep apart as they go, and steer round the colliders."""
        return bool(self.path and self.spacing)

    @property
    def topples(self) -> bool:
        """Whether shots land turned anyhow, and so must fall over to lie on a surface."""
        return self.collision == "BOUNCE" and (self.align or bool(self.spin and self.tumble))

    def for_event(self, event: Event) -> "Emitter":
        """The settings by which the spawns of an event fly."""
        own = Emitter(**{field.name: getattr(event, field.name) for field in fields(Spawner)})
        varied = dict.fromkeys(("size_random", "speed_random", "life_random"), event.random)
        own = replace(own, seed=self.seed, **varied)  # type: ignore[arg-type]
        if event.bounce:
            return replace(own, collision="BOUNCE", bounce=self.bounce, friction=self.friction)
        return own


def at_end(pool: str, life: int | None) -> Event:
    """Return the event that stands first in place of a stored `end_pool` and `end_life`."""
    life = Event.life if life is None else life
    return Event(on="END", pool=pool, life=life, stream=1, inherit_transform=False)


def plain(spawner: Spawner | Share) -> dict[str, object]:
    """The settings that are no data-blocks, as JSON has them."""
    found = {field.name: getattr(spawner, field.name) for field in fields(spawner)}
    if isinstance(spawner, Emitter):
        del found["path"], found["colliders"], found["ground"], found["source"], found["target"]
        found["mix"], found["offset"] = list(map(plain, spawner.mix)), list(spawner.offset)
        found["events"] = list(map(plain, spawner.events))
    return found


def to_json(emitter: Emitter) -> str:
    return json.dumps(plain(emitter), sort_keys=True)


def differs(emitter: Emitter, baked: str) -> bool:
    """A setting that the bake did not know yet counts as having had its default."""
    known = plain(Emitter()) | json.loads(baked)
    known["events"] = [plain(Event()) | event for event in known["events"]]
    if known.get("end_pool"):
        known["events"].insert(0, plain(at_end(known["end_pool"], known.get("end_life"))))
    return any(known[name] != value for name, value in plain(emitter).items())


def check(obj: Object, emitter: Emitter) -> None:
    if not emitter.pool:
        raise PoolError('The emitter "{}" has no pool. Choose one in its Emitter panel.', obj.name)
    if emitter.path and emitter.path.type != "CURVE":
        message = 'The path "{}" of the emitter "{}" is not a curve. Choose one, or convert it.'
        raise PoolError(message, emitter.path.name, obj.name)
    if emitter.emit_from == "PATH" and not emitter.path:
        message = 'The emitter "{}" emits from its path, but has none. Choose a curve as its Path.'
        raise PoolError(message, obj.name)
    if emitter.has_source and emitter.path:
        message = 'The shots of "{}" start on its path. Clear Path, or set Emit From to Origin.'
        raise PoolError(message, obj.name)
    values: list[tuple[str, object]] = [("offset", length) for length in emitter.offset]
    values += [("share", entry.share) for entry in emitter.mix]
    for spawner in (emitter, *emitter.all_events):
        validate.integer(spawner.life, "The life in frames", 1, validate.MAX_PER_CALL)
        values += plain(spawner).items()
    for name, value in values:
        if isinstance(value, float) and (math.isnan(value) or abs(value) > MAX_SETTING):
            message = 'The emitter "{}" has a {} of {}. Give a number up to {}.'
            raise PoolError(message, obj.name, name, f"{value:g}", f"{MAX_SETTING:,.0f}")
