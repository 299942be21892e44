import pytest

from pr_debate.discovery import guidelines

INSTRUCTIONS = ".github/instructions/a.instructions.md"


def chosen(files, *paths):
    def read(path):
        text = files.get(path)
        return text.encode() if isinstance(text, str) else text

    return guidelines.choose(guidelines.usual(files, read), paths)


@pytest.mark.parametrize(
    ("files", "given"),
    [
        ({"AGENTS.md": "r", "a/CLAUDE.md": "a", "a/b/REVIEW.md": "b", "ab/AGENTS.md": "x"}, ["b", "a", "r"]),
        ({"AGENTS.md": "same\n", "CLAUDE.md": "same", "a/AGENTS.md": "same"}, ["same"]),
        ({"CLAUDE.md": "AGENTS.md", "AGENTS.md": "one rule"}, ["one rule"]),
        ({"a/AGENTS.md": "../docs/r.md", "docs/r.md": "linked"}, ["linked"]),
        ({"AGENTS.md": "see @r.md.", "r.md": "and @AGENTS.md"}, ["see @r.md.", "and @AGENTS.md"]),
        ({"AGENTS.md": "see [it](d/r.md#x)", "d/r.md": "it"}, ["see [it](d/r.md#x)", "it"]),
        ({"AGENTS.md": "`@r.md` a@r.md @../r.md @ann", "r.md": "no"}, ["`@r.md` a@r.md @../r.md @ann"]),
        ({"AGENTS.md": "see @logo.png", "logo.png": b"\x89PNG\0\0\0\1"}, ["see @logo.png"]),
        ({"AGENTS.md": "caf\xe9 rules\r\nhold\r\n".encode("utf-16")}, ["caf\xe9 rules\nhold"]),
        ({INSTRUCTIONS: "No front matter."}, []),
    ],
)
def test_which_rules_reach_a_file(files, given):
    assert [rule.text for rule in chosen(files, "a/b/c.py").given] == given


@pytest.mark.parametrize(
    ("value", "applies"),
    [
        ('"**/*.py"', True),
        ("**/*.py", True),
        ("'web/**, a/**'", True),
        ('"**/*.{ts, py}"', True),
        ('["web/**", "a/b/*"]', True),
        ("\n  - web/**\n  - '**'", True),
        ('"**/*.ts"\ndescription: a/b/c.py', False),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_apply_to_is_read_as_people_write_it(value, applies, end):
    text = f"\ufeff---\napplyTo: {value}\n---\nThe rule.\n".replace("\n", end)

    given = chosen({INSTRUCTIONS: text}, "a/b/c.py").given

    assert [rule.text for rule in given] == (["The rule."] if applies else [])


def test_the_nearest_rules_get_the_room():
    files = {"AGENTS.md": "r r", "a/AGENTS.md": "a " * 3_500, "a/b/AGENTS.md": "b " * 3_500}

    given, cut = chosen(files, "a/b/c.py")

    assert [(rule.path, len(rule.text)) for rule in given] == [
        ("a/b/AGENTS.md", 6_999),
        ("a/AGENTS.md", 5_001),
    ]
    assert cut == ["a/AGENTS.md", "AGENTS.md"]
