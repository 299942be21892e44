"""Kinds, ranks and joins across pushes and resumes."""

import pytest

from tests.standins.seats import (
    CALLER,
    CHANGE,
    PROJECT,
    UNSAFE,
    USERS,
    Seats,
    claim,
    finding_of,
    found_by,
    quote,
    recheck,
    ruling,
)

pytestmark = pytest.mark.usefixtures("direct_git")

VIEWS = "app/views.py"
EXPOSED = '    return find_user(db, request.args["anyone"])'
REWRITTEN = UNSAFE.replace("users", "admins")
SAME = {"duplicates": [{"ids": ["F1", "security.1"]}]}


def by_finding(**answers):
    return lambda call: answers.get(finding_of(call))


def test_an_older_defect_is_heard_again_when_the_author_rewrites_its_line(hub, models):
    models.respond = Seats(ruling=ruling(kind="pre-existing"))
    assert hub.changed().verdict == "pass"

    raised = found_by("security", claim("Worse", [quote(REWRITTEN)]))
    models.respond = Seats(findings=raised, merge=SAME, recheck=recheck("open"))
    pushed = hub.push({USERS: CHANGE[USERS].replace(UNSAFE, REWRITTEN)})

    assert (pushed.verdict, pushed.findings) == ("changes_requested", {"F1": "confirmed"})


@pytest.mark.parametrize("mild", [{"kind": "pre-existing"}, {"severity": "minor"}])
def test_new_code_that_makes_a_mild_finding_grave_is_not_merged_into_it(hub, models, mild):
    models.respond = Seats(ruling=ruling(**mild))
    assert hub.changed().verdict == "pass"

    raised = found_by("security", claim("Now anyone can", [quote(EXPOSED, VIEWS), quote()]))
    models.respond = Seats(findings=raised, merge=SAME, ruling=ruling(same_as="F1"))
    pushed = hub.push({VIEWS: PROJECT[VIEWS].replace(CALLER, EXPOSED)})

    assert pushed.verdict == "changes_requested"


def test_a_resume_does_not_join_a_posted_finding_to_one_ruled_later(hub, models):
    two = found_by("security", claim("First"), claim("Second"))
    models.respond = Seats(findings=two, ruling=by_finding(F2=ruling(same_as="F1")))
    assert hub.changed().findings == {"F1": "unheard", "F2": "confirmed"}

    models.respond = Seats()

    assert (hub.changed().findings, len(hub.threads)) == ({"F2": "confirmed"}, 1)


def test_a_finding_that_is_heard_again_keeps_its_id_in_a_join(hub, models):
    models.respond = Seats(ruling=ruling(severity="minor"))
    hub.changed()

    raised = found_by("security", *(claim(title, [quote(REWRITTEN)]) for title in ("Worse", "Also worse")))
    models.respond = Seats(
        findings=raised, merge=SAME, ruling=by_finding(F1=ruling(same_as="F2"), F2=ruling())
    )
    pushed = hub.push({USERS: CHANGE[USERS].replace(UNSAFE, REWRITTEN)})

    assert (pushed.findings, len(hub.threads)) == ({"F1": "confirmed"}, 1)


def test_a_finding_whose_code_is_gone_moves_to_the_duplicate_that_is_joined_to_it(hub, models):
    hub.changed()

    raised = found_by("security", claim("Again", [quote(REWRITTEN)]))
    models.respond = Seats(findings=raised, recheck=recheck("open"), ruling=ruling(same_as="F1"))
    hub.push({USERS: CHANGE[USERS].replace(UNSAFE, REWRITTEN)})

    models.respond = Seats(recheck=recheck("fixed"))
    assert hub.push({"README.md": "# The shop\n"}).findings == {"F1": "confirmed"}
