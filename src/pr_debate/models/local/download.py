"""Downloads a model from Hugging Face: a ready GGUF file if there is one, or else safetensors to convert."""

import errno
import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import constants, errors
from huggingface_hub.utils.tqdm import tqdm
from safetensors import SafetensorError

from pr_debate.errors import UsageError
from pr_debate.models.base import Notify
from pr_debate.models.local.convert import Checkpoint

_DESCRIPTION = r"config\.json|tokenizer(?:_config)?\.json|special_tokens_map\.json|chat_template\.jinja"
_WEIGHTS = r"model(?:-\d+-of-\d+)?\.safetensors"
_QUANTISATIONS = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")  # best first
_CONVERTED_SHARE = 1 / 3  # of the checkpoint's size


def fetch(name: str, staging: Path, notify: Notify) -> Path:
    """Makes a GGUF file of the repository `name` in `staging`."""
    import httpx2

    try:
        sizes = {f.path: f.size for f in hub.list_repo_tree(name) if isinstance(f, hub.RepoFile)}
        if ready := _best_gguf(sizes):
            _download(name, {ready: sizes[ready]}, notify, staging)
            return staging / ready
        return _convert(name, sizes, staging, notify)
    except (httpx2.HTTPError, errors.OfflineModeIsEnabled, errors.EntryNotFoundError) as error:
        status = (
            f"HTTP {error.response.status_code}" if isinstance(error, errors.HfHubHTTPError) else "no answer"
        )
        raise UsageError(
            f"`local:{name}` could not be downloaded from Hugging Face ({status}). Check the name and the "
            "network, set HF_TOKEN if the model is gated, or name a .gguf file."
        ) from error
    except (ValueError, KeyError, SafetensorError) as error:
        raise UsageError(
            f"`local:{name}` is not a readable model ({error!r}). Name a GGUF repository or a .gguf file."
        ) from error


def _best_gguf(sizes: Mapping[str, int]) -> str | None:
    """A whole model in one file: no shard, and no projector or calibration data."""

    def rank(file: str) -> tuple[int, int]:
        places = [place for place, word in enumerate(_QUANTISATIONS) if word in file.lower()]
        return min(places, default=len(_QUANTISATIONS)), sizes[file]

    whole = [
        file for file in sizes if file.endswith(".gguf") and not re.search(r"mmproj|imatrix|-of-\d", file)
    ]
    return min(whole, key=rank, default=None)


def _convert(name: str, sizes: Mapping[str, int], staging: Path, notify: Notify) -> Path:
    weights = {file: size for file, size in sizes.items() if re.fullmatch(_WEIGHTS, file)}
    if not weights or "config.json" not in sizes:
        raise UsageError(f"`local:{name}` holds no GGUF file and no safetensors model. Name one that does.")
    for file in sizes:
        if re.fullmatch(_DESCRIPTION, file):
            folder = Path(hub.hf_hub_download(name, file, tqdm_class=_silent_bar(lambda more: None))).parent
    checkpoint, total = Checkpoint(name, folder), sum(weights.values())
    _require_space(staging, int(total * _CONVERTED_SHARE))
    if missing := {
        file: size for file, size in weights.items() if not hub.try_to_load_from_cache(name, file)
    }:
        _download(name, missing, notify, None)
    notify(f"Converting {name} to GGUF, once")
    target = staging / "model.gguf"
    checkpoint.write_gguf(target, _progress(f"Converting {name}", total, notify))
    return target


def _download(name: str, sizes: Mapping[str, int], notify: Notify, folder: Path | None) -> None:
    """Without a folder, the files go to Hugging Face's own cache."""
    total = sum(sizes.values())
    _require_space(folder or Path(constants.HF_HUB_CACHE), total)
    notify(f"Downloading {name}: {_amount(total)}, once")
    bar = _silent_bar(_progress(f"Downloading {name}", total, notify))
    for file in sizes:
        hub.hf_hub_download(name, file, local_dir=folder, tqdm_class=bar)


def _progress(label: str, total: int, notify: Notify) -> Callable[[int], None]:
    """Tells each tenth once, which reads well in a CI log too."""
    done = told = 0

    def advance(more: int) -> None:
        nonlocal done, told
        done += more
        if (tenths := min(10 * done // max(total, 1), 10)) > told:
            told = tenths
            notify(f"{label}: {tenths * 10}% of {_amount(total)}")

    return advance


def _silent_bar(advance: Callable[[int], None]) -> type[tqdm]:
    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: int = 1) -> None:
            advance(n)

    return Bar


def _require_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise OSError(errno.ENOSPC, f"it needs {_amount(needed)}, but {_amount(free)} are free", str(folder))


def _amount(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
