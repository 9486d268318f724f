"""What a spawn is given as `data` and `text`."""

import copy
import json

import bpy
import numpy as np
import pytest
from helpers import add, reopen
from mathutils import Vector

import prefab_pool as pp


def test_data_belongs_to_one_life(ship, route):
    pool, given = route.pool(ship), {"speed": 40, "way": Vector((1, 0, 0)), "hits": np.arange(2)}
    shot = pool.spawn(data=given)
    given["speed"] = 0
    assert shot.data == {"speed": 40, "way": [1, 0, 0], "hits": [0, 1]}
    kept = shot.data
    again = route.again(pool, shot)
    assert again.data is None
    with pytest.raises(pp.StaleInstanceError):
        kept["speed"] = 1
    assert again.data is None


def test_changes_to_data_are_in_the_file(ship, tmp_path):
    shot = pp.spawn("ship", ship, data={"speed": 40, "hits": []})
    shot.data["speed"] -= 1
    shot.data["hits"].append({"at": [1]})
    shot.data["hits"][0]["at"] += [2]
    shot.data.setdefault("tags", []).append("红\0")
    pp.spawn("ship").data = 7
    reopen(tmp_path)
    expected = {"speed": 39, "hits": [{"at": [1, 2]}], "tags": ["红\0"]}
    assert [shot.data for shot in pp.get_pool("ship").instances] == [expected, 7]


def test_data_is_at_once_what_the_file_gives_back(ship, tmp_path):
    shot = pp.spawn("ship", ship, data={})
    shot.data.update(way=Vector((1, 0)), pair=(1, [2]), count=np.int64(3))
    shot.data["way"][0] += 1
    shot.data["pair"][1].append(3)
    expected = "{'way': [2.0, 0.0], 'pair': [1, [2, 3]], 'count': 3}"
    assert repr(shot.data) == expected
    reopen(tmp_path)
    assert repr(pp.get_pool("ship").instances[0].data) == expected


def test_number_finds_its_item_in_data(ship, tmp_path):
    damage = pp.spawn("ship", ship, data={1: 10, 2: 20, 3: 30}).data
    damage[1] += 1
    damage.setdefault(4, []).append(40)
    del damage[2]
    assert damage.pop(3) == 30
    reopen(tmp_path)
    damage = pp.get_pool("ship").instances[0].data
    assert (damage[1], damage.get(4), 4 in damage, 2 in damage) == (11, [40], True, False)
    assert list(damage) == ["1", "4"]


def test_data_is_the_same_through_every_handle_and_copies_are_plain(ship):
    shot = pp.spawn("ship", ship, data={"hits": [1]})
    pp.find_instance(shot.root).data["hits"].append(2)
    copy.deepcopy(shot.data)["hits"].clear()
    assert json.dumps(shot.data) == '{"hits": [1, 2]}'


def test_refused_change_leaves_the_data(ship):
    shot = pp.spawn("ship", ship, data={"speed": 40})
    with pytest.raises(pp.PoolError, match="finite numbers"):
        shot.data["target"] = ship
    with pytest.raises(AttributeError, match=r"values of your own in \.data"):
        shot.speed = 1
    assert shot.data == {"speed": 40}


def test_data_lasts_through_an_update(ship):
    shot = pp.spawn("ship", ship, data=[1])
    add("Wing", parent=ship)
    pp.generate_offline_data(ship)
    assert pp.get_pool("ship").update_instances() == 1
    assert shot.data == [1]


def test_text_is_for_one_life(route):
    label = add("Label", bpy.data.curves.new("Label", "FONT"))
    label.data.body = "0"
    pool = route.pool(label)
    shot, *more = pool.spawn_many([(0, 0, 0)] * 3, text=["12", "", "十"])
    assert [each.root.data.body for each in (shot, *more)] == ["12", "", "十"]
    shot = route.again(pool, shot, text="7")
    assert (shot.root.data.body, label.data.body) == ("7", "0")
    assert route.again(pool, shot).root.data.body == "0"


def test_text_for_a_prefab_without_any_is_refused(ship):
    pool = pp.get_pool("ship", ship)
    with pytest.raises(pp.PoolError, match="no text of its own"):
        pool.spawn(text="12")
    assert pool.stats.created == 0
