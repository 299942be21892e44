import random
import re

import pytest

from pr_debate.report import sanitize
from pr_debate.report.pages import page
from tests.report.rendered import UNSEEN, Page

PIECES = [
    *"`*_[]()<>!|\\&#@:/-+=~$\"'.; \n\t\r\x00\x1b\x85\x9b\u202e\u2028\xa0a1é",
    *(
        "``",
        "```",
        "\n```\n",
        "**",
        "\n\n",
        "    ",
        "---",
        "1. ",
        "- ",
        "[ ] ",
        "###### ",
        "~~~",
        "&#64;",
        "&lt;",
    ),
    *(
        "@octocat",
        "@org/team",
        "closes #1",
        "GH-2",
        "org/repo#3",
        "/close",
        "a@evil.example",
        "[^1]",
        "[x]: y",
    ),
    *("https://evil.example/a", "www.evil.example", "![x](//evil.example)", "<img src=x>", "<script>"),
    *("<!-- marker -->", "</details>", "</code>", "</pre>", "::error::", "##[error]", "\x1b[2J"),
]
TOKEN = "ghp_" + "a1" * 18


def hostile(count):
    seeded = random.Random(6)
    return ["".join(seeded.choices(PIECES, k=seeded.randint(1, 9))) for _ in range(count)]


@pytest.mark.parametrize("write", [sanitize.markdown, sanitize.code])
def test_inline_text_stays_in_its_place(write):
    frame = "{0}\n\n- {0} {0}\n\n| a | b |\n|---|---|\n| {0} | end |\n\n"
    frame += "<details><summary>x</summary>\n\n{0}\n\n</details>"
    for text in hostile(500):
        shown = Page(frame.format(write(text)))
        shown.assert_inert()
        structure = [tag for tag in shown.tags if tag not in ("p", "code", "span", "strong")]
        assert " ".join(structure) == "ul li table thead tr th th tbody tr td td details summary", text
        assert "end" in shown.text


def test_longer_text_adds_only_paragraphs_lists_and_code():
    for text in hostile(700):
        shown = Page(f"{sanitize.paragraphs(text)}\n\n{sanitize.block(text)}\n\n# end")
        shown.assert_inert()
        assert set(shown.tags[:-1]) <= {"p", "ul", "ol", "li", "pre", "code", "span", "strong"}, text
        assert shown.tags[-1] == "h1"


def test_nothing_is_lost():
    for text in hostile(700):
        if not re.search(r"[^\n -~]", text):
            assert Page(sanitize.block(text)).codes[0].strip("\n") == text.strip("\n")
            kept = [re.sub(r"[\s`*]", "", each) for each in (Page(sanitize.markdown(text)).text, text)]
            assert kept[0] == kept[1]


@pytest.mark.parametrize(
    "code",
    [
        "a < b",
        "@decorator",
        "std::vector<int>",
        "a || b",
        "<!-- x -->",
        "a\\|b",
        "f[0](x)",
        "&amp;",
        "<a@b.co>",
    ],
)
def test_inline_code_reads_exactly_even_in_a_table(code):
    shown = Page(f"| a |\n|---|\n| {sanitize.markdown(f'Use `{code}` here')} |")
    assert (shown.codes, shown.links) == ([code], [])


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("It's 3.5 times (or more) as slow: max_size > 2 & so on.", None),
        ("**Position:** keep it", None),
        ("Ask @octocat, as in #12.", "Ask `@octocat`, as in `#12`."),
        ("See (https://docs.example/a).", "See (`https://docs.example/a`)."),
        ("``a ` b``", "<code>a &grave; b</code>"),
        ("admin\u202e", "admin\\\\u202e"),
    ],
)
def test_prose_stays_pleasant(text, written):
    assert sanitize.markdown(text) == (written or text)


def test_a_model_cannot_open_a_suggestion_or_a_diagram():
    assert sanitize.paragraphs("Do this:\n```suggestion\nrm -r\n```") == "Do this:\n\n```\nrm -r\n```"


def test_console_text_holds_no_command():
    for text in hostile(1000):
        shown = sanitize.console(text)
        assert not UNSEEN.search(shown)
        assert not re.search(r"(?m)##\[|^\s*::.*::", shown), text


def test_console_text_keeps_code_that_only_looks_like_a_command():
    code = "Box<dyn std::error::Error>\n\tuse ::log::debug::x; f :: Int\n::before"
    assert sanitize.console(code) == code


@pytest.mark.parametrize("name", ["markdown", "console", "code", "block", "paragraphs", "label"])
def test_credentials_are_masked(name):
    assert "a1a1" not in getattr(sanitize, name)(f"It holds {TOKEN}.")


@pytest.mark.parametrize(
    "line",
    [
        "aws_secret_access_key = {0}{0}{0}{0}",
        "DB_PASSWORD={}\nDB_USER=app",
        "export API_KEY={} # live",
        "redis://:{}@cache",
        "postgres://app:{}%40x@db",
        "Server=db;Password={};Pooling=true",
        'const apiKey: string = "{}";',
    ],
)
def test_credentials_are_masked_as_settings_files_hold_them(line):
    assert "[masked]" in (shown := sanitize.console(line.format("a1B2c3D4e5")))
    assert "a1B2" not in shown


@pytest.mark.parametrize("code", ['tokenizer = "gpt2-medium"', "MAX_TOKEN=10000000", "TOKEN=$OAUTH2_TOKEN"])
def test_code_that_only_sounds_secret_is_shown(code):
    assert sanitize.console(code) == code


def test_clipping_leaves_no_part_of_a_credential():
    assert sanitize.clip(f"{TOKEN} and more", 14) == "ghp_[masked]…"


def test_a_label_holds_nothing_that_mermaid_reads():
    for text in hostile(300):
        assert re.fullmatch(r"(?:[\w ,-]|#\d+;)+", sanitize.label(text))


def test_a_link_cannot_be_broken_out_of():
    shown = Page(sanitize.link("a](b", "https://docs.example/a b)![x](y)"))
    assert (shown.tags, shown.text.strip()) == (["p", "a"], "a](b")
    assert sanitize.link("a", "javascript:alert(1)") == "a"


def test_a_template_sanitises_what_has_no_filter(reviewed):
    finding = reviewed.findings[0].model_copy(update={"id": "<img src=x>"})
    shown = page("comment-ruling", finding=finding, room={"chars": 9})
    assert "<img src=x> is confirmed" in Page(shown).text


@pytest.mark.parametrize("unit", [":", "```a\n", "` `` ", "**a "])
def test_long_repetitive_text_comes_through(unit):
    """Sized so that a pattern which backtracks would stall the suite."""
    text = f"a{unit * 20_000}z"
    assert sanitize.console(text).endswith("z")
    assert sanitize.paragraphs(text).endswith("z")
