"""Filling in the sidebar's fields with the mouse and the keyboard."""

import bpy

_STEP = 18


class Form:
    """Looks for each field from the last one downwards, as a user works through a panel."""

    def __init__(self, user):
        self.user, self.depth = user, 2 * _STEP

    def fill(self, owner, **values):
        """Angles are in degrees, as the fields have them."""
        for name, value in values.items():
            path, description = owner.path_from_id(name), owner.bl_rna.properties[name]
            yield from self._find(lambda path=path: self._copied("data_path") == path, path)
            if description.type == "BOOLEAN":
                yield from self.user.press("LEFTMOUSE")
            elif description.type == "ENUM":
                items = [item.identifier for item in description.enum_items]
                steps = items.index(value) - items.index(getattr(owner, name))
                for _ in range(abs(steps)):
                    before = getattr(owner, name)
                    wheel = "WHEELDOWNMOUSE" if steps > 0 else "WHEELUPMOUSE"
                    place = {"x": self.user.x, "y": self.user.y}
                    self.user.window.event_simulate(wheel, "PRESS", ctrl=True, **place)
                    self.user.window.event_simulate("LEFT_CTRL", "RELEASE", **place)
                    yield from self.user.until(lambda b=before, n=name: getattr(owner, n) != b)
                    # The field takes the next step only once it is drawn again.
                    yield from self.user.move(self.user.x, self.user.y)
            else:
                bpy.context.window_manager.clipboard = str(value)
                yield from self.user.press("V", ctrl=True)
            found = getattr(owner, name)
            assert description.type == "FLOAT" or getattr(found, "name", found) == value, path

    def click(self, call):
        wanted = f"bpy.ops.prefab_pool.{call}"
        yield from self._find(lambda: self._copied("python_command").startswith(wanted), call)
        yield from self.user.press("LEFTMOUSE")

    def _copied(self, what):
        """Blender tells what is under the mouse only through its Copy commands."""
        copy = getattr(bpy.ops.ui, f"copy_{what}_button")
        with self.user.at(name="UI"):
            if not copy.poll():
                return ""
            copy()
        return bpy.context.window_manager.clipboard

    def _find(self, is_there, name):
        region = self.user.region("UI")
        for turn in ("PAGE_DOWN", "PAGE_DOWN", "HOME", "PAGE_DOWN", "PAGE_DOWN", None):
            while self.depth < region.height:
                for x in (region.width * 0.42, region.width * 0.6):
                    yield from self.user.move(region.x + x, region.y + region.height - self.depth)
                    if is_there():
                        return
                self.depth += _STEP
            assert turn, f"The sidebar has no {name}"
            self.depth = 2 * _STEP
            yield from self.user.move(region.x + 8, region.y + region.height / 2)
            for key in ["PAGE_UP"] * 3 if turn == "HOME" else [turn]:
                yield from self.user.press(key)
