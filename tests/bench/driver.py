"""Runs the quality benchmark's command on a real repository, and reads its tables."""

import json

from bench.quality.command import main
from tests.repos import Repo
from tests.standins.seats import CALLER, CHANGE, PROJECT, UNSAFE_LINE, USERS, claim, findings, quote, seat_of

DEFECT = {"path": USERS, "lines": [UNSAFE_LINE, UNSAFE_LINE], "claim": "LABEL: the name reaches the query."}
FALSE = {"path": USERS, "lines": [6, 6], "claim": "A missing user crashes it. `row` is None there."}
OBJECTION = "The router may guard it."
STRAY = claim("The view lacks a login check", [quote(CALLER, "app/views.py")])


class Bench:
    """Its case undoes a fix, so the base is the later commit, and tells all in its message and changelog."""

    def __init__(self, folder, capsys):
        self.out, self._file, self._capsys = folder / "out", folder / "cases.json", capsys
        self._clones = folder / "clones"
        repo = Repo(self._clones / "acme/shop")
        head = repo.commit(PROJECT | CHANGE | {"CHANGES": "First release\n"}, "MESSAGE: take a short cut")
        base = repo.commit(
            PROJECT | {"CHANGES": "OMITTED: fixes an injection\n"}, "MESSAGE: fix the injection"
        )
        repo.commit({"LATER.md": "LATER: an advisory\n", "AGENTS.md": "LATER: mind the query\n"})
        self.case = {"id": "CASE-1", "repo": "acme/shop", "base": base, "head": head, "omit": ["CHANGES"]}
        self.write({"defects": [DEFECT]})

    def write(self, *cases):
        self._file.write_text(json.dumps([self.case | case for case in cases]))

    def run(self, *args):
        code = main([str(arg) for arg in (self._file, "--clones", self._clones, "--out", self.out, *args)])
        self.page, self.err = self._capsys.readouterr()
        return code

    def row(self, name, nth=0):
        rows = [line.strip("| ").split(" | ") for line in self.page.splitlines()]
        return [row[1:] for row in rows if row[0] == name][nth]

    def counts(self, name, nth=0):
        return [cell.rpartition(", ")[2] for cell in self.row(name, nth)]


def opening(*claims):
    return lambda call: findings(*claims) if seat_of(call) in ("reviewer", "security") else findings()
