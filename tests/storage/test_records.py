"""Records can grow, and only wrong stored values count as damage."""

import bpy
import pytest
from helpers import counts, reopen

import prefab_pool as pp
from prefab_pool.pool.storage.entries import PoolState


def stored():
    return bpy.data.texts[".prefab_pool_pool ship"]["prefab_pool_pool"]


def test_unknown_keys_are_ignored_and_kept(ship, tmp_path):
    pp.get_pool("ship", ship, prewarm=1)
    stored()["settings"]["later"] = stored()["later"] = stored()["instances"]["0"]["0"]["later"] = 7
    reopen(tmp_path)
    assert pp.audit(repair=True) == []
    pool = pp.get_pool("ship", max_size=4)
    pool.spawn()
    assert counts(pool) == (1, 0)
    assert (stored()["settings"]["later"], stored()["later"]) == (7, 7)


def test_missing_setting_has_its_default(ship, tmp_path):
    pp.get_pool("ship", ship, max_size=3)
    del stored()["settings"]["persistent"]
    reopen(tmp_path)
    assert pp.get_pool("ship").settings == pp.Settings(max_size=3)


def test_record_of_a_later_format_is_never_repaired_away(ship, tmp_path):
    pp.get_pool("ship", ship)
    stored()["format"] = 99
    reopen(tmp_path)
    with pytest.raises(pp.PoolError, match="Update the add-on"):
        pp.get_pool("ship")
    assert [finding.repaired for finding in pp.audit(repair=True)] == [False]


def test_fault_in_the_code_is_not_taken_for_damage(ship, monkeypatch):
    pp.get_pool("ship", ship, prewarm=1)
    pp.unregister()
    with monkeypatch.context() as patch:
        patch.setattr(PoolState, "_admit", lambda self, entry: self.no_such_attribute)
        with pytest.raises(AttributeError):
            pp.audit(repair=True)
    assert counts(pp.get_pool("ship")) == (0, 1)
