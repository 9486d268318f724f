"""Giving live members another clip or colour, which can take other models."""

from dataclasses import replace

from ..copies import plans
from ..geometry.rows import Floats, Ints
from ..storage.crowd_record import CrowdRecord
from ..storage.entries import PoolState
from . import coloring, drawing, models
from .casting import ModelRequest
from .members import Members


def play(pool: PoolState, crowd: CrowdRecord, rows: Ints, clips: ModelRequest) -> None:
    """Give members the clips of a request. They keep their colours."""
    shown = models.request_of(crowd, rows)
    _recast(pool, crowd, rows, replace(clips, variants=shown.variants, variant_of=shown.variant_of))


def color(pool: PoolState, crowd: CrowdRecord, rows: Ints, colors: Floats) -> None:
    """Give members colours. They keep their clips."""
    plan, shown = plans.plan_of(pool), models.request_of(crowd, rows)
    needed = coloring.needed(plan, is_given=True)
    variants = [variant._replace(coloring=needed) for variant in shown.variants]
    if variants != shown.variants:
        _recast(pool, crowd, rows, replace(shown, variants=variants))
    Members(crowd).put(rows, drawing.colored(crowd, coloring.part_colors(plan)[0], colors))


def _recast(pool: PoolState, crowd: CrowdRecord, rows: Ints, request: ModelRequest) -> None:
    plan, needed = models.plan_for(pool, plans.plan_of(pool), crowd, request)
    columns = models.columns_for(pool, plan, crowd, request, needed)
    Members(crowd).refill(rows, columns)
    pool.note_spare_models(crowd.key)
