"""A few sessions of the random walk over crowds, takes, updates, undo and redo."""

import os
import sys

import pytest
from helpers import ROOT, run


@pytest.mark.slow
def test_scene_shows_what_a_plain_list_says():
    # The C library then overwrites freed memory, so that reading it crashes.
    poisoned = os.environ | {"MALLOC_PERTURB_": "165"}
    run(sys.executable, ROOT / "tests" / "crowd_machine.py", 300, env=poisoned)
