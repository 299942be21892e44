"""Changes to discover, from real repositories."""

from pr_debate.change.git.repository import Repository
from pr_debate.change.load import from_commits, from_diff
from tests.repos import Repo

KEY_LINE = "a1B2c3D4" * 8
PRIVATE_KEY = "-----BEGIN {0}-----\n{1}\n{1}\n-----END {0}-----\n".format("PRIVATE KEY", KEY_LINE)


def make_change(path, before, after):
    repo = Repo(path)
    base, head = repo.commit(before), repo.commit(after)
    return from_commits(Repository.find(repo.path), base, head)


def diff_only():
    diff = (
        "--- a/app.py\n+++ b/app.py\n"
        "@@ -10,2 +10,2 @@\n first()\n-old_call()\n+new_call()\n"
        "@@ -50,2 +50,3 @@\n far()\n+away()\n last()\n"
    )
    return from_diff(diff.encode(), None)


def filler(count, name="step"):
    return "".join(f"{name}_{number} = {number}\n" for number in range(count))
