"""Import Trajectories in the file browser, played by driver.py."""

import bpy
from bl_ext.user_default import prefab_pool as pp
from bl_ext.user_default.prefab_pool.ui import tables


def import_a_table(user):
    (folder := user.folder / "tables").mkdir()
    (folder / "a.txt").write_text("# framerate: 16\n# id frame x/cm y/cm\n7 0 0 0\n7 32 200 0\n")
    (folder / "b.csv").write_text("track,step,x,y\n1,0,0,0\n")
    shown, paragraph = [], tables.paragraph

    def spy(layout, context, text, *more):
        shown.append(text)
        paragraph(layout, context, text, *more)

    tables.paragraph = spy
    bpy.context.preferences.view.filebrowser_display_type = "SCREEN"
    with user.at():
        pp.get_pool("walker", pp.sample_prefab())
        bpy.ops.ed.undo_push()
        bpy.ops.prefab_pool.import_trajectories("INVOKE_DEFAULT", True)
    yield from user.until(lambda: shown)
    user.area("FILE_BROWSER").spaces.active.params.directory = bytes(folder)
    yield 1
    files = user.region("WINDOW", "FILE_BROWSER")
    for depth, expected in ((55, "the columns frame, id are missing"), (35, "16 frames a second")):
        yield from user.click(files.x + 80, files.y + files.height - depth)
        yield from user.until(lambda expected=expected: expected in "".join(shown))
    yield from user.press("RET")
    yield from user.until(pp.all_takes)
    bpy.context.scene.frame_set(25)
    assert [label["clip"] for label in pp.Take("a").manifest()] == ["Walk"]
    assert bpy.context.scene.frame_end == 49
    yield from user.undo()
    assert (pp.all_takes(), bpy.context.scene.frame_end) == ([], 250)
    yield from user.undo(redo=True)
    assert (pp.Take("a").baked, pp.audit()) == (True, [])
