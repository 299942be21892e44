"""Markdown as GitHub's parser reads it, with raw HTML let through."""

import re
from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options

UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Page(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.raw, self.text, self.prose = markdown, "", ""  # `prose` is the text outside code
        self.tags, self.links, self.codes, self._open = [], [], [], []
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE))
        assert not self._open

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]
        self.codes += [""] * (tag == "code")
        self.prose += " "
        self._open.append(tag)

    def handle_endtag(self, tag):
        assert self._open.pop() == tag
        self.prose += " "

    def handle_data(self, data):
        self.text += data
        if "code" in self._open:
            self.codes[-1] += data
        else:
            self.prose += data

    def assert_inert(self):
        """Nothing that GitHub, a bot, the runner or a terminal would act on."""
        assert not re.search(r"@\w|#\d|(?i:\bgh-\d)|\w://\w", self.prose)
        assert not re.search(r"<!--|##\[|^\s*(::|/close)", self.raw, re.MULTILINE)
        assert not UNSEEN.search(self.raw)
        assert not {"img", "script", "input", "h6"} & set(self.tags)
