"""The list of pools."""

from typing import Any

from bpy.types import UIList

from ..operators import messages
from ..pool.errors import Message
from ..pool.storage import index
from ..pool.storage.entries import PoolState
from .widgets import width


def _by_record() -> dict[Any, PoolState]:
    return {pool.text: pool for pool in index.current().pools.values()}


class PREFAB_POOL_UL_pools(UIList):
    """Shows the pools' records among the file's texts."""

    def draw_item(  # type: ignore[override]
        self, context: Any, layout: Any, _data: Any, item: Any, _icon: int, _owner: Any, _name: str
    ) -> None:
        pool = _by_record()[item]
        counts = messages.label(Message("{} live, {} idle", pool.in_use, pool.idle))
        # The counts get half of the row, or as much more as they need.
        scale = context.preferences.system.ui_scale
        share = (width(context, counts) + 20 * scale) / max(context.region.width - 60 * scale, 1)
        split = layout.split(factor=min(max(1 - share, 0.2), 0.5))
        split.label(text=pool.key, icon="NONE" if pool.prefab else "ERROR", translate=False)
        if size := pool.settings.max_size:
            split.progress(factor=min(pool.in_use / size, 1), text=counts, translate=False)
        else:
            right = split.row()
            right.alignment = "RIGHT"
            right.label(text=counts, translate=False)

    def draw_filter(self, _context: Any, layout: Any) -> None:
        layout.prop(self, "filter_name", text="", icon="VIEWZOOM")

    def filter_items(self, _context: Any, data: Any, name: Any) -> Any:
        pools = _by_record()
        wanted = self.filter_name.casefold()
        shown = [
            text in pools and wanted in pools[text].key.casefold() for text in getattr(data, name)
        ]
        return [self.bitflag_filter_item * flag for flag in shown], []


classes = (PREFAB_POOL_UL_pools,)
