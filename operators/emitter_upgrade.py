"""Turn the At End setting that release 1 stored on an emitter into an event."""

from bpy.types import PropertyGroup

from ..pool.emitters import settings

_END = 2
"""The stored number of an event's `on`."""


def upgrade(group: PropertyGroup) -> None:
    """Write the stored values themselves, as Blender refuses `events.add` on an override."""
    if pool := group.get("end_pool"):
        event = settings.at_end(pool, group.get("end_life"))
        stored = {
            "on": _END,
            "pool": pool,
            "life": event.life,
            "spread": 0.0,
            "stream": event.stream,
            "inherit_transform": event.inherit_transform,
        }
        others = [other.to_dict() for other in group.get("events", ())]
        group["events"] = [stored, *others]
        del group["end_pool"]
