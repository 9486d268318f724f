"""Giving what a file has animated the same length in seconds at another frame rate."""

import os
import re
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import ID, Action, CacheFile, Driver, FCurve, ParticleSettings, Scene
from numpy.polynomial import Polynomial

from ..blender import compat

_USD_RATES = "timeCodesPerSecond", "framesPerSecond"


def rate_of(scene: Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def usd_rate(path: Path) -> float | None:
    """The importer takes a time code for a frame, and does not say how many a second has."""
    getattr(bpy.utils, "expose_bundled_modules", lambda: None)()
    try:
        layer = import_module("pxr.Sdf").Layer.OpenAsAnonymous(os.fspath(path), True)
    except ImportError:
        with path.open("rb") as file:
            head = file.read(2**16).decode(errors="replace")
        found = (re.search(rf"^\s*{name}\s*=\s*(\d+\.?\d*)", head, re.M) for name in _USD_RATES)
        return next((float(m[1]) for m in found if m), 24.0) if head.startswith("#usda") else None
    has_codes = layer.HasTimeCodesPerSecond()
    return float(layer.timeCodesPerSecond if has_codes else layer.framesPerSecond)


def stretch(blocks: Iterable[ID], factor: float, origin: float) -> None:
    """Make the animation of those that are local `factor` times as many frames long."""
    if abs(factor - 1) < 1e-6:
        return
    local = [block for block in blocks if block.library is None]
    actions = [block for block in local if isinstance(block, Action)]
    first = min((action.curve_frame_range[0] for action in actions), default=origin)
    # A clip counts from the whole frame before its first key, so that key must stay on one.
    later = Polynomial([round(origin + (first - origin) * factor) - first * factor, factor])
    for block in local:
        if isinstance(block, Action):
            _stretch_action(block, later)
        elif isinstance(block, ParticleSettings):
            start, end = later(block.frame_start), later(block.frame_end)
            block.frame_end, block.frame_start, block.frame_end = end, start, end
            block.lifetime, block.timestep = block.lifetime * factor, block.timestep / factor
        elif isinstance(block, CacheFile) and _counts_frames(block):
            block.override_frame = True
            offset, slope = _inverse(later).coef
            # Arithmetic needs no Python, so it runs with scripts disabled.
            driver = cast(Driver, block.driver_add("frame").driver)
            driver.expression = f"frame * {slope:.9f} + {offset:.9f}"
        data = compat.animation_data(block)
        for track in data.nla_tracks if data else ():
            _stretch_strips(list(track.strips), later)


def _counts_frames(cache: CacheFile) -> bool:
    """Alembic counts seconds."""
    return not cache.override_frame and not cache.filepath.lower().endswith(".abc")


def _inverse(later: Polynomial) -> Polynomial:
    offset, factor = map(float, later.coef)
    return Polynomial([-offset / factor, 1 / factor])


def _stretch_action(action: Action, later: Polynomial) -> None:
    start, end = later(action.frame_start), later(action.frame_end)
    for handle, _type, _name in compat.slots(action):
        for curve in compat.fcurves(action, handle):
            _stretch_curve(curve, later)
    if action.use_frame_range:
        action.frame_range = start, end


def _stretch_curve(curve: FCurve, later: Polynomial) -> None:
    points = curve.keyframe_points
    numbers = np.empty(2 * len(points), np.float32)
    for name in ("co", "handle_left", "handle_right"):
        points.foreach_get(name, numbers)
        numbers[::2] = later(numbers[::2].astype(float))
        points.foreach_set(name, numbers)
    for modifier in curve.modifiers:
        _stretch_modifier(modifier, later)
    curve.update()


def _stretch_modifier(modifier: Any, later: Polynomial) -> None:
    earlier, factor = _inverse(later), later.coef[1]
    if modifier.type == "GENERATOR" and modifier.mode == "POLYNOMIAL":
        for power, value in enumerate(Polynomial(modifier.coefficients[:])(earlier).coef):
            modifier.coefficients[power] = value
    elif modifier.type == "FNGENERATOR":
        phase = modifier.phase_multiplier * earlier + modifier.phase_offset
        modifier.phase_offset, modifier.phase_multiplier = phase(0), phase(1) - phase(0)
    elif modifier.type == "NOISE":
        modifier.scale, modifier.offset = modifier.scale * factor, later(modifier.offset)
    if modifier.use_restricted_range:
        start, end = later(modifier.frame_start), later(modifier.frame_end)
        modifier.frame_end, modifier.frame_start, modifier.frame_end = end, start, end


def _stretch_strips(strips: list[Any], later: Polynomial) -> None:
    factor = later.coef[1]
    ends = [(later(strip.frame_start), later(strip.frame_end)) for strip in strips]
    blends = [(strip.blend_in * factor, strip.blend_out * factor) for strip in strips]
    for strip in strips:
        if strip.action and strip.action.library is None:
            first, last = later(strip.action_frame_start), later(strip.action_frame_end)
            strip.action_frame_end, strip.action_frame_start = last, first
            strip.action_frame_end = last
        else:
            strip.scale *= factor
        for curve in strip.fcurves:
            _stretch_curve(curve, later)
    # Afterwards, because the settings above move a strip's end, and push its neighbours.
    for strip, (start, end), blend in zip(strips, ends, blends, strict=True):
        strip.frame_start_raw, strip.frame_end_raw = start, end
        strip.blend_in, strip.blend_out = blend
