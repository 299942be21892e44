"""Runs small models on the CPU. Only the submodules need the `local` extra."""

import os
import re
from importlib.util import find_spec

from pr_debate.errors import UsageError

DEFAULT_DEBATER = "local:ibm-granite/granite-3.3-2b-instruct"
DEFAULT_JUDGE = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"

_EXTRA = ("filelock", "gguf", "huggingface_hub", "ml_dtypes", "numpy", "safetensors", "xllamacpp")


def is_file(name: str) -> bool:
    return name.lower().endswith(".gguf")


def portable_name(name: str) -> str:
    """The name as the log may record it: a repository, or a path from the current directory."""
    if is_file(name):
        return os.path.relpath(os.path.expanduser(name)).replace(os.sep, "/")
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise UsageError(f"`local:{name}` names no model. Write `local:PATH.gguf` or `local:OWNER/REPO`.")
    return name


def require_extra() -> None:
    if not all(find_spec(module) for module in _EXTRA):
        raise UsageError(
            "Embedded models need the `local` extra, which is not installed. Set ANTHROPIC_API_KEY and "
            'OPENAI_API_KEY to use hosted models, or run `pip install ".[local]"` in a clone of pr-debate.'
        )
