"""The list of pools."""

from typing import Any

from bpy.types import Context, Text, UILayout, UIList

from ..operators import messages
from ..pool.editor import overview
from ..pool.errors import Message
from ..pool.settings import Stats
from .widgets import width

# The pools by their records. Blender filters the list each time before it draws the rows.
_rows: dict[Text, overview.PoolSummary] = {}


def _counts(stats: Stats) -> str:
    """Return the first two counts that are not zero."""
    counts = {
        Message("{} live", stats.live): stats.live,
        Message("{} member(s)", f"{stats.members:,}"): stats.members,
        Message("{} baked", stats.baked): stats.baked,
        Message("{} idle", stats.idle): stats.idle,
    }
    shown = [text for text, count in counts.items() if count][:2] or [next(iter(counts))]
    return shown[0] if len(shown) == 1 else Message("{}, {}", *shown)


class PREFAB_POOL_UL_pools(UIList):
    """Shows the pools' records among the file's texts."""

    def draw_item(  # type: ignore[override]
        self,
        context: Context,
        layout: UILayout,
        _data: object,
        item: Text,
        _icon: int,
        _owner: object,
        _name: str,
    ) -> None:
        pool = _rows[item]
        counts = messages.label(_counts(pool.stats))
        # The counts get half of the row, or as much more as they need.
        scale = context.preferences.system.ui_scale
        share = (width(context, counts) + 20 * scale) / max(context.region.width - 60 * scale, 1)
        split = layout.split(factor=min(max(1 - share, 0.2), 0.5))
        split.label(text=pool.key, icon="NONE" if pool.has_prefab else "ERROR", translate=False)
        if size := pool.settings.max_size:
            split.progress(factor=min(pool.in_use / size, 1), text=counts, translate=False)
        else:
            right = split.row()
            right.alignment = "RIGHT"
            right.label(text=counts, translate=False)

    def draw_filter(self, _context: Context, layout: UILayout) -> None:
        layout.prop(self, "filter_name", text="", icon="VIEWZOOM")

    def filter_items(self, _context: Context, data: object, name: Any) -> Any:
        _rows.clear()
        _rows.update({pool.record: pool for pool in overview.pools().values()})
        wanted = self.filter_name.casefold()
        shown = [
            text in _rows and wanted in _rows[text].key.casefold() for text in getattr(data, name)
        ]
        return [self.bitflag_filter_item * flag for flag in shown], []


classes = (PREFAB_POOL_UL_pools,)
