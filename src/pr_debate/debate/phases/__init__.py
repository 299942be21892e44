"""One file for each kind of phase. A format names the kind with `returns`."""

import pkgutil
from functools import cache
from importlib import import_module

from pr_debate.debate.phases.base import Answer


@cache
def kinds() -> dict[str, type[Answer]]:
    """Every kind in this folder, by name."""
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return {kind.name(): kind for kind in Answer.__subclasses__()}
