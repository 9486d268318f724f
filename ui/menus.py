"""The Assets menu of the top bar, and our entries in Blender's menus."""

import math

import bpy
from bpy.types import Context, Menu, UILayout

from ..pool.editor import overview


class PREFAB_POOL_MT_offline_data(Menu):
    bl_label = "Offline Data"

    def draw(self, _context: Context) -> None:
        layout = self.layout
        generate = "prefab_pool.generate_offline_data"
        layout.operator(generate, text="Generate")
        layout.operator(generate, text="Generate as Normal").kind = "NORMAL"
        layout.operator(generate, text="Generate as UI").kind = "UI"
        layout.operator(generate, text="Generate as Effect").kind = "EFFECT"
        layout.operator_menu_enum("prefab_pool.set_kind", "kind")
        layout.separator()
        layout.operator("prefab_pool.restore", text="Restore")
        layout.operator("prefab_pool.remove_offline_data", text="Remove")


class PREFAB_POOL_MT_new(Menu):
    bl_label = "New Pool"
    bl_description = "Make a pool from a collection, a file or assets"

    def draw(self, _context: Context) -> None:
        layout = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        layout.operator("prefab_pool.new_pool", icon="OBJECT_DATA")
        layout.operator("prefab_pool.new_pool_from_collection", icon="OUTLINER_COLLECTION")
        layout.operator("prefab_pool.new_pool_from_file", icon="FILE")
        layout.operator("prefab_pool.new_pool_from_assets", icon="ASSET_MANAGER")
        layout.operator("prefab_pool.add_sample", icon="ARMATURE_DATA")


def draw_placements(layout: UILayout) -> None:
    def button(placement: str, *, text: str, **settings: object) -> None:
        properties = layout.operator("prefab_pool.spawn", text=text)
        for name, value in {"placement": placement, **settings}.items():
            setattr(properties, name, value)

    button("SELECTED", text="At Markers", align=True, use_scale=True)
    button("CURVE", text="Along Curve", count=10, align=True)
    button("SURFACE", text="On Surface", count=20, turn_random=math.pi, size_random=0.2)
    button("SCATTER", text="Scattered", count=20, turn_random=math.pi, size_random=0.2)


class PREFAB_POOL_MT_place(Menu):
    bl_label = "Spawn Many"

    def draw(self, _context: Context) -> None:
        draw_placements(self.layout)


class PREFAB_POOL_MT_pools(Menu):
    bl_label = "Prefab Pool"

    def draw(self, _context: Context) -> None:
        layout = self.layout
        layout.menu_contents("PREFAB_POOL_MT_new")
        layout.operator_context = "INVOKE_DEFAULT"
        layout.separator()
        layout.operator("prefab_pool.spawn")
        layout.menu("PREFAB_POOL_MT_place")
        layout.menu("PREFAB_POOL_MT_members")
        for group in (
            ("recycle", "recycle_all", "keep", "demote", "update_instances"),
            ("select_instances", "select_prefab", "hide_prefab"),
            ("add_emitter", "use_as_emitter", "bake", "bake_all", "free_bake", "show_color"),
            ("import_trajectories", "export"),
            ("prewarm", "trim", "park", "check"),
            ("clear", "clear_all"),
        ):
            layout.separator()
            for name in group:
                layout.operator(f"prefab_pool.{name}")


# F3 finds a menu from every editor only if it is in the top bar.
class PREFAB_POOL_MT_assets(Menu):
    bl_label = "Assets"

    def draw(self, _context: Context) -> None:
        self.layout.menu("PREFAB_POOL_MT_offline_data")
        self.layout.menu("PREFAB_POOL_MT_pools")


class PREFAB_POOL_MT_spawn(Menu):
    bl_label = "Spawn from Pool"

    def draw(self, _context: Context) -> None:
        layout = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        keys = overview.pools()
        for key in keys:
            layout.operator("prefab_pool.spawn", text=key, translate=False).key = key
        if not keys:
            layout.operator("prefab_pool.new_pool")


class PREFAB_POOL_MT_emitter(Menu):
    bl_label = "Pool Emitter"

    def draw(self, _context: Context) -> None:
        for key in overview.pools():
            self.layout.operator("prefab_pool.add_emitter", text=key, translate=False).key = key


def _draw_top_bar(self: Menu, _context: Context) -> None:
    self.layout.menu("PREFAB_POOL_MT_assets")


def _draw_add(self: Menu, _context: Context) -> None:
    self.layout.separator()
    self.layout.menu("PREFAB_POOL_MT_spawn", icon="DUPLICATE")
    if overview.pools():
        self.layout.menu("PREFAB_POOL_MT_emitter", icon="PARTICLES")


def _draw_import(self: Menu, _context: Context) -> None:
    self.layout.operator("prefab_pool.import_trajectories", text="Trajectories (.csv, .txt, .xml)")


def _draw_object_context(self: Menu, _context: Context) -> None:
    if overview.pools():
        self.layout.separator()
        self.layout.operator("prefab_pool.keep")
        self.layout.operator("prefab_pool.recycle")


def _draw_asset_context(self: Menu, _context: Context) -> None:
    self.layout.separator()
    self.layout.operator("prefab_pool.new_pool_from_assets")


def _draw_export(self: Menu, _context: Context) -> None:
    if overview.pools():
        self.layout.operator("prefab_pool.export", text="Shot with Pools (.glb/.fbx/.usd/.abc)")


classes = (
    PREFAB_POOL_MT_offline_data,
    PREFAB_POOL_MT_new,
    PREFAB_POOL_MT_place,
    PREFAB_POOL_MT_pools,
    PREFAB_POOL_MT_assets,
    PREFAB_POOL_MT_spawn,
    PREFAB_POOL_MT_emitter,
)

_ENTRIES = {
    "TOPBAR_MT_editor_menus": _draw_top_bar,
    "TOPBAR_MT_file_import": _draw_import,
    "TOPBAR_MT_file_export": _draw_export,
    "VIEW3D_MT_add": _draw_add,
    "VIEW3D_MT_object_context_menu": _draw_object_context,
    "ASSETBROWSER_MT_context_menu": _draw_asset_context,
}


def register() -> None:
    for menu, draw in _ENTRIES.items():
        getattr(bpy.types, menu).append(draw)


def unregister() -> None:
    for menu, draw in _ENTRIES.items():
        getattr(bpy.types, menu).remove(draw)
