"""Claims that code raises for added credentials, since no critic sees what is behind a mask."""

from pr_debate.change.types import Change, FileDiff
from pr_debate.debate.findings.finding import Finding
from pr_debate.discovery.citations import check
from pr_debate.discovery.types import Citation
from pr_debate.discovery.view import view_of
from pr_debate.redact import sure_credentials

FINDER = "credential-check"
_MOST_QUOTED = 3  # in one file


def credential_claims(change: Change) -> tuple[Finding, ...]:
    """One for each file. A credential that the change only moves is not new."""
    removed = sure_credentials("\n".join(line.text for file in change.files for line in file.lines("-")))
    cited = [citations for file in change.files if (citations := _cite(change, file, removed))]
    return tuple(
        Finding(
            id=f"{FINDER}.{number}",
            title=f"A credential is committed in `{citations[0].path}`",
            severity="major",
            category="security",
            trigger="Anyone who can read the repository or its history takes the credential from this file.",
            consequence="They can use it until it is revoked. Removing it in a later commit is not enough.",
            cause="Code checked the masked text: it is a private key, or has the shape of an issued key.",
            assumptions=("The credential is real, and was not made up for a test or an example.",),
            citations=citations,
            found_by=(FINDER,),
        )
        for number, citations in enumerate(cited, 1)
    )


def _cite(change: Change, file: FileDiff, removed: dict[str, int]) -> tuple[Citation, ...]:
    added = file.lines("+")
    found = sure_credentials("\n".join(line.text for line in added))
    numbers = sorted({added[index].new or 1 for key, index in found.items() if key not in removed})
    citations = []
    for number in numbers[:_MOST_QUOTED]:
        masked = (view_of(change).lines("head", file.path) or ())[number - 1] or ""
        citations.append(check(file.path, masked, number, change, (), side="head"))
    return tuple(citation for citation in citations if citation.verified)
