"""Runs inside Blender, and plays a generator that works the interface like a user.

Each `yield` lets Blender handle events and draw; a number waits that many seconds.
"""

import os
import runpy
import shutil
import sys
import time
import traceback
from pathlib import Path

import bpy

SCRIPT, NAME, FOLDER = sys.argv[-3:]
ROW = 20


class User:
    def __init__(self):
        self.folder = Path(FOLDER)
        self.x = self.y = 0
        self.seen = {}

    @property
    def window(self):
        return bpy.context.window_manager.windows[0]

    def area(self, kind="VIEW_3D"):
        return next(area for area in self.window.screen.areas if area.type == kind)

    def region(self, name, kind="VIEW_3D"):
        return next(region for region in self.area(kind).regions if region.type == name)

    def at(self, kind="VIEW_3D", name="WINDOW"):
        """The context of an editor, for what a test sets up without the mouse."""
        return bpy.context.temp_override(
            window=self.window, area=self.area(kind), region=self.region(name, kind)
        )

    def move(self, x, y):
        self.x, self.y = int(x), int(y)
        # Twice, because the first move only leaves the button that the mouse was on.
        for _ in range(2):
            self.window.event_simulate("MOUSEMOVE", "NOTHING", x=self.x, y=self.y)
            yield

    def hover(self, kind="VIEW_3D"):
        area = self.area(kind)
        yield from self.move(area.x + area.width / 2, area.y + area.height / 2)

    def press(self, key, **modifiers):
        for value in ("PRESS", "RELEASE"):
            self.window.event_simulate(key, value, x=self.x, y=self.y, **modifiers)
            yield
        yield 0.15

    def click(self, x, y):
        yield from self.move(x, y)
        yield from self.press("LEFTMOUSE")

    def type(self, text):
        for character in text:
            self.window.event_simulate("A", "PRESS", unicode=character, x=self.x, y=self.y)
            self.window.event_simulate("A", "RELEASE", x=self.x, y=self.y)
        yield 0.3

    def search(self, text):
        yield from self.press("F3")
        yield from self.type(text)
        yield from self.press("RET")

    def undo(self, redo=False):
        yield from self.hover()
        yield from self.press("Z", ctrl=True, shift=redo)

    def until(self, condition, seconds=30):
        end = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < end, "it never happened"
            yield 0.05

    def open_sidebar(self):
        yield from self.hover()
        yield from self.press("N")
        yield 0.4
        self.region("UI").active_panel_category = "Pool"
        self.area().tag_redraw()
        yield 0.2

    def button(self, call, columns=(60, 170)):
        """Click the sidebar's button whose Python command starts with `call`."""
        region = self.region("UI")
        rows = range(region.y + region.height - 2 * ROW, region.y, -ROW + 2)
        places = [(region.x + x, y) for y in rows for x in columns]
        wanted = f"bpy.ops.prefab_pool.{call}"
        for place in sorted(places, key=lambda p: not self.seen.get(p, "").startswith(wanted)):
            yield from self.move(*place)
            self.seen[place] = self._command()
            if self.seen[place].startswith(wanted):
                yield from self.press("LEFTMOUSE")
                return
        raise AssertionError(f"The sidebar has no button for {call}")

    def _command(self):
        """Blender tells where a button is only through Copy Python Command."""
        with self.at(name="UI"):
            if not bpy.ops.ui.copy_python_command_button.poll():
                return ""
            bpy.ops.ui.copy_python_command_button()
        return bpy.context.window_manager.clipboard

    def open_redo_panel(self):
        panel = self.region("HUD")
        yield from self.click(panel.x + 60, panel.y + 12)

    def adjust(self, row, value):
        """Type into a field of the redo panel. Rows count from 0 at the bottom."""
        panel = self.region("HUD")
        yield from self.click(panel.x + panel.width * 0.7, panel.y + 18 + 23 * row)
        yield from self.type(str(value))
        yield from self.press("RET")
        yield 0.3

    def top_menu(self, menu):
        """Open the top bar's menu of that class."""
        drawn = []

        def spy(_self, _context):
            drawn.append(True)

        menu.append(spy)
        for x in range(240, 400, 20):
            yield from self.click(x, self.window.height - 12)
            if drawn:
                break
            yield from self.press("ESC")
        menu.remove(spy)
        assert drawn, "The top bar has no such menu"

    def open_panels(self, *names):
        """Register sub-panels again as open. Python cannot find or unfold their headers."""
        for name in names:
            panel = getattr(bpy.types, f"PREFAB_POOL_PT_{name}")
            bpy.utils.unregister_class(panel)
            panel.bl_options = set()
            bpy.utils.register_class(panel)

    def picture(self, name):
        self.area().tag_redraw()
        yield 0.6
        shutil.copy(self.folder / "Xvfb_screen0", self.folder / f"{name}.xwd")


def advance():
    try:
        return next(steps) or 0.02
    except StopIteration:
        print("The script has ended", flush=True)
        bpy.context.preferences.view.use_save_prompt = False
        bpy.context.preferences.use_preferences_save = False
        bpy.ops.wm.quit_blender()
    except Exception:  # noqa: BLE001
        traceback.print_exc()
        shutil.copy(Path(FOLDER, "Xvfb_screen0"), Path(FOLDER, "failure.xwd"))
        sys.stderr.flush()
        os._exit(1)


steps = runpy.run_path(SCRIPT)[NAME](User())
bpy.app.timers.register(advance, first_interval=1, persistent=True)
