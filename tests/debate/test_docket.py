import pytest

from pr_debate.debate.findings import docket
from tests.debate.records import cited, finding

MILD = finding("security.1", "Mild wording", "minor")
GRAVE = finding("correctness.1", "Grave wording", "critical", ("correctness",), category="security")
SAME = finding("correctness.1", "MILD wording", "minor", ("correctness",))
ELSEWHERE = finding("correctness.1", "Far", found_by=("correctness",), citations=(cited(path="b.py"),))
OWN = finding("security.2", "Another of its own")
BOTH = [("security.1", "correctness.1")]


@pytest.mark.parametrize(
    ("other", "groups", "nominated", "entered"),
    [
        (GRAVE, BOTH, True, [("F7", "Grave wording", "critical", ("correctness", "security"))]),
        (
            GRAVE,
            [],
            True,
            [
                ("F7", "Mild wording", "minor", ("security",)),
                ("F8", "Grave wording", "critical", ("correctness",)),
            ],
        ),
        (SAME, [], False, [("F7", "Mild wording", "minor", ("security", "correctness"))]),
        (
            ELSEWHERE,
            BOTH,
            False,
            [("F7", "Mild wording", "minor", ("security",)), ("F8", "Far", "major", ("correctness",))],
        ),
        (
            OWN,
            [("security.1", "security.2")],
            False,
            [
                ("F7", "Mild wording", "minor", ("security",)),
                ("F8", "Another of its own", "major", ("security",)),
            ],
        ),
    ],
)
def test_claims_are_joined_only_where_code_and_the_secretary_agree(other, groups, nominated, entered):
    findings = docket.enter([MILD, other], groups, {}, (), 7, {})

    assert bool(docket.nominees([MILD, other], [], {})) == nominated
    assert [(f.id, f.title, f.severity, f.found_by) for f in findings] == entered


def test_a_claim_that_misquotes_never_leads_but_its_severity_counts():
    misquoting = GRAVE.model_copy(update={"misquotes": (cited("invented()", verified=False),)})

    (joined,) = docket.enter([MILD, misquoting], BOTH, {}, (), 1, {})

    assert (joined.title, joined.severity, joined.category, joined.misquotes) == (
        MILD.title,
        "critical",
        "security",
        (),
    )


@pytest.mark.parametrize(
    ("earlier", "fixed", "after"),
    [
        ({"status": "rejected"}, (), ("rejected", "carried", "Injection")),
        ({"status": "dismissed"}, (), ("dismissed", "carried", "Injection")),
        ({"status": "rejected", "outdated": True}, (), ("unheard", "hearing", "Grave wording")),
        ({"status": "fixed"}, ("F1",), ("unheard", "hearing", "Grave wording")),
        ({"status": "confirmed", "entry": "recheck"}, (), ("confirmed", "recheck", "Injection")),
        (
            {"status": "confirmed", "entry": "recheck", "outdated": True},
            (),
            ("unheard", "hearing", "Grave wording"),
        ),
    ],
)
def test_a_ruling_stays_put_unless_it_would_hide_the_new_claim(earlier, fixed, after):
    on_record = {"F1": finding(**{"entry": "carried"} | earlier)}

    (entered,) = docket.enter([GRAVE], [("F1", GRAVE.id)], on_record, fixed, 2, {})

    assert (entered.id, entered.status, entered.entry, entered.title) == ("F1", *after)


def test_a_graver_claim_is_not_lost_in_a_milder_finding_of_the_same_debate():
    (entered,) = docket.enter([GRAVE], [("F1", GRAVE.id)], {"F1": finding()}, (), 2, {})

    assert (entered.id, entered.severity) == ("F2", "critical")


@pytest.mark.parametrize("entry", [{}, {"entry": "recheck", "status": "confirmed"}])
def test_a_graver_claim_is_not_lost_behind_a_milder_duplicate(entry):
    grave = GRAVE.model_copy(update={"citations": (cited("caller()", line=9), cited())})
    earlier = {"F1": finding(severity="minor", **entry)}

    (entered,) = docket.enter([MILD, grave], [("F1", MILD.id, grave.id)], earlier, (), 2, {})

    assert (entered.id, entered.severity) == ("F2", "critical")


NEW_CALLER = cited("caller()", line=9)


@pytest.mark.parametrize(
    ("status", "citations", "fresh", "name"),
    [
        ("rejected", (cited(), NEW_CALLER), [9], "F2"),
        ("rejected", (cited(), NEW_CALLER), [8, 10], "F1"),
        ("rejected", (cited(),), [1], "F1"),
        ("dismissed", (cited(), NEW_CALLER), [9], "F1"),
        ("dismissed", (NEW_CALLER, cited()), [9], "F2"),
    ],
)
def test_a_ruling_does_not_answer_for_code_that_was_written_after_it(status, citations, fresh, name):
    earlier = {"F1": finding(status=status, entry="carried")}
    again = GRAVE.model_copy(update={"citations": citations})

    (entered,) = docket.enter([again], [("F1", again.id)], earlier, (), 2, {"a.py": fresh})

    assert entered.id == name


def test_a_claim_that_was_joined_to_a_dismissed_finding_is_known_again_with_no_secretary():
    joined = finding(
        status="dismissed", entry="carried", also=(GRAVE.title,), citations=(NEW_CALLER, cited())
    )

    (entered,) = docket.enter([GRAVE], [], {"F1": joined}, (), 2, {})

    assert (entered.id, entered.status) == ("F1", "dismissed")


@pytest.mark.parametrize(
    ("paths", "size", "groups"),
    [
        ("abab", 4, [[1, 2, 3, 4]]),
        ("abab", 3, [[1, 3], [2, 4]]),
        ("aaaab", 3, [[1, 2, 3], [4, 5]]),
        ("ba", 1, [[1], [2]]),
    ],
)
def test_a_docket_keeps_a_files_findings_together(paths, size, groups):
    findings = [finding(f"F{n}", citations=(cited(path=path),)) for n, path in enumerate(paths, 1)]

    assert [[f.number for f in group] for group in docket.dockets(findings, size)] == groups


def test_a_duplicate_adds_only_the_lines_that_are_not_cited_yet():
    wider = cited("query(name)\nreturn row").model_copy(update={"end": 2})
    other = finding("correctness.1", found_by=("correctness",), citations=(wider, cited("caller()", line=9)))

    (joined,) = docket.enter([finding("security.1"), other], BOTH, {}, (), 1, {})

    assert [citation.code for citation in joined.citations] == ["query(name)", "caller()"]
