"""A change that breaks `mean([])`, and an experiment that shows it."""

import os

import pytest

from pr_debate.sandbox.experiment import Edit, Experiment, NewFile

# Set to an image with Python, this runs the `docker` cases on the machine's real engine.
REAL_IMAGE = os.environ.get("PR_DEBATE_TEST_IMAGE")
both_engines = pytest.mark.parametrize("engine", ["bubblewrap", "docker"], indirect=True)

SOUND = "def mean(values):\n    return sum(values) / len(values) if values else 0\n"
FAULTY = "def mean(values):\n    return sum(values) / len(values)\n"
BASE = {"src/stats/__init__.py": SOUND}
HEAD = {"src/stats/__init__.py": FAULTY}
FIX = Edit(path="src/stats/__init__.py", old="len(values)\n", new="max(len(values), 1)\n")
TEST = "import sys\nfrom stats import mean\nprint(mean([int(word) for word in sys.argv[1:]]))\n"


def experiment(**changes):
    fields = {
        "files": [NewFile(path="tests/check.py", text=TEST)],
        "control": "python3 tests/check.py 1 3",
        "trigger": "python3 tests/check.py",
        "symptom": "ZeroDivisionError",
    }
    return Experiment(**fields | changes)
