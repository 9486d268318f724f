"""What follows from the start, the hits and the end of shots."""

from dataclasses import replace

import numpy as np

from ..geometry import rotations
from ..timeline import recording
from .flights import Flights
from .settings import Emitter, Event
from .source import Origins


def spawns(emitter: Emitter, event: Event, flights: Flights) -> tuple[Emitter, Origins]:
    """The event as an emitter of its own, and where that fires."""
    causes = {"START": flights.starts, "HIT": flights.hits, "END": flights.ends}[event.on]
    recording.require_few(len(causes) * event.count, 0)
    # By shot, so that more shots leave the random numbers of the first alone.
    origins = causes.chosen(np.repeat(np.argsort(causes.shot, kind="stable"), event.count))
    own = emitter.for_event(event)
    if event.upright:
        return own, replace(origins, rotation=rotations.none(len(origins)))
    return replace(own, axis=emitter.axis) if event.on == "START" else own, origins
