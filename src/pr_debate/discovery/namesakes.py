"""Tells a name from its namesakes: by imports where they speak, and otherwise by nearness."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from posixpath import dirname

from pr_debate.change.types import Change
from pr_debate.discovery import paths, syntax
from pr_debate.discovery.imports import EVERYTHING, Import, imports
from pr_debate.discovery.mentions import Mention
from pr_debate.discovery.names import Name, Tie, is_distinctive

_MOST_OPENED = 150  # files that mention one name
_SELF = ("self", "this", "cls", "Self", "super")
_RARE = 6  # files


class Namesakes:
    def __init__(self, change: Change, mentions: Mapping[str, Sequence[Mention]]) -> None:
        self.mentioning = {word: {each.path for each in found} for word, found in mentions.items()}
        self.definitions = {
            word: [each for each in found if each.role == "definition"] for word, found in mentions.items()
        }
        self._imports = cache(lambda path: imports(path, change.head.lines(path)))
        sources = [path for path in change.head.paths() if syntax.family(path) and not change.left_out(path)]
        self._is_ours = cache(lambda module: any(map(module.reaches, sources)))

    def likelihood(self, origin: str, name: Name, path: str) -> float:
        """From 0 to 1, how likely the word means the same in `path` as in the changed file `origin`."""
        family = syntax.family(path)
        if not family or family != syntax.family(origin):
            if name.tie is Tie.CALLED or not (self._is_telling(name) or name.tie is Tie.MOVED):
                return 0
            if paths.is_prose(path):  # there, an everyday word is just a word
                return 0.25 if is_distinctive(name.word) else 0
            return 0.8 if is_distinctive(name.word) else 0.4
        if name.tie is not Tie.CALLED:
            return self._uses(path, name, origin)
        if paths.is_test(path) and not paths.is_test(origin):
            return 0
        return max(self._defines(path, name.word, receiver, origin) for receiver in name.receivers)

    def _defines(self, path: str, word: str, receiver: str, user: str) -> float:
        """Whether `path` holds the definition that `user` means by `receiver.word`."""
        definers = {each.path for each in self.definitions[word]}
        imported = self._imports(user)
        if binding := [each for each in imported if (receiver or word) in each.names]:
            return self._through(binding, path, definers)
        if user in definers and (not receiver or receiver in _SELF):
            return 1 if path == user else 0
        beside = dirname(path) == dirname(user)
        family = syntax.family(user)
        if not receiver:
            if any(EVERYTHING in each.names and each.reaches(path) for each in imported):
                return 1
            if family in ("go", "java") and beside:  # a package is a folder
                return 1
            if family in ("go", "python", "javascript") and imported:
                return 0  # a local or a built-in, since nothing else is known without an import
        known = beside or any(each.reaches(path) for each in imported)
        if family == "go" and word[0].islower() and not beside:
            return 0
        # The receiver's type is not known, so each further definition makes this one less likely.
        if is_distinctive(word) and known:
            return 1 / math.sqrt(len(definers))
        if is_distinctive(word):  # Java would import the receiver's type, so it is most likely a library's
            return (0.2 if family == "java" and imported else 0.6) / len(definers)
        return (0.7 if known else 0.1) / len(self.definitions[word])

    def _through(self, binding: Sequence[Import], path: str, definers: set[str]) -> float:
        reached = {definer for definer in definers if any(each.reaches(definer) for each in binding)}
        if reached:
            return 1 / len(reached) if path in reached else 0
        # A module of the repository may pass on a name from elsewhere. Any other is a library.
        passed_on = any(each.family not in ("go", "java") and self._is_ours(each) for each in binding)
        return 0.6 / len(definers) if passed_on else 0

    def _uses(self, path: str, name: Name, origin: str) -> float:
        """Whether `path` means the name that `origin` defines."""
        if path == origin:
            return 1
        telling, beside = self._is_telling(name), dirname(path) == dirname(origin)
        if syntax.family(path) == "go" and name.word[0].islower() and not beside:
            return 0  # private to its folder
        imported = self._imports(path) if len(self.mentioning[name.word]) <= _MOST_OPENED else []
        binding = [each for each in imported if (name.owner or name.word) in each.names]
        if binding and name.tie not in (Tie.KEY, Tie.MOVED):
            return self._through(
                binding, origin, {origin, *(each.path for each in self.definitions[name.word])}
            )
        knows = any(each.reaches(origin) for each in imported) or any(
            path in self.mentioning.get(word, ()) for word in (name.owner, paths.stem(origin))
        )
        if beside:
            return 1 if telling or knows else 0.7
        if knows:
            return 0.9 if telling else 0.5
        if telling:  # but many types can have a member of one name
            return 0.35 if name.owner and len(self.definitions[name.word]) > 1 else 0.6
        return 0.1

    def _is_telling(self, name: Name) -> bool:
        return is_distinctive(name.word) or len(self.mentioning[name.word]) <= _RARE
