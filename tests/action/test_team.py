"""An organisation's defaults, and a scanner's results, as inputs."""

from tests.cli.test_team import BANDIT
from tests.standins.seats import Seats, findings

DEFAULTS = """
agents = 2
block-on = "minor"

[[guidance]]
paths = ["app/**"]
text = "From-the-organisation."
"""


def test_defaults_lie_under_the_repositorys_settings_and_tables_add_up(hub, direct_git):
    hub.configure('block-on = "critical"\n[[guidance]]\npaths = ["*.py"]\ntext = "From-the-team."')

    job = hub.changed(defaults=DEFAULTS)

    assert (job.verdict, job.findings) == ("pass", {"F1": "confirmed"})
    prompts = job.prompts("findings")
    assert ["From-the-organisation." in text and "From-the-team." in text for text in prompts] == [True, True]


def test_bad_defaults_are_refused_by_name(hub, direct_git):
    job = hub.changed(defaults="agnets = 2")

    assert (job.code, job.calls, hub.conclusion) == (2, [], "failure")
    assert "The input `defaults`" in job.log


def test_defaults_keep_letters_that_the_locale_lacks(hub, direct_git):
    as_an_ascii_locale_gives_it = "café".encode().decode("ascii", "surrogateescape")

    job = hub.changed(defaults=DEFAULTS.replace("organisation", as_an_ascii_locale_gives_it))

    assert "From-the-café." in job.prompts("findings")[0]


def test_a_scanners_alert_is_credited_on_its_line(hub, models, direct_git):
    models.respond = Seats(findings=findings())

    job = hub.changed(scanner_results=str(BANDIT))

    assert job.verdict == "changes_requested"
    in_the_open = hub.threads[0]["body"].partition("<details>")[0]
    assert "Bandit reported it under its rule `B608`." in in_the_open
    assert in_the_open.count("Possible SQL injection") == 1


def test_a_repositorys_private_paths_add_to_the_organisations(hub, direct_git):
    hub.configure('private = ["other/"]')

    assert hub.changed(defaults='private = ["*.py"]').calls == []
