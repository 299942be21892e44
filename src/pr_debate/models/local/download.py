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
from pr_debate.models.local.convert import Checkpoint

Notify = Callable[[str], None]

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
            _require_space(staging, sizes[ready])
            notify(f"Downloading {name}: {_amount(sizes[ready])}, once")
            return _download(name, {ready: sizes[ready]}, notify, staging) / ready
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
    missing = sum(size for file, size in weights.items() if not hub.try_to_load_from_cache(name, file))
    for file in sizes:
        if re.fullmatch(_DESCRIPTION, file):
            folder = Path(hub.hf_hub_download(name, file, tqdm_class=_listener(lambda done: None))).parent
    checkpoint, total = Checkpoint(name, folder), sum(weights.values())
    _require_space(Path(constants.HF_HUB_CACHE), missing)
    _require_space(staging, int(total * _CONVERTED_SHARE))
    if missing:
        notify(f"Downloading {name}: {_amount(missing)}, once")
    _download(name, weights, notify, None)
    notify(f"Converting {name} to GGUF, once")
    checkpoint.write_gguf(
        target := staging / "model.gguf", _Progress(f"Converting {name}", total, notify).reach
    )
    return target


def _download(name: str, sizes: Mapping[str, int], notify: Notify, folder: Path | None) -> Path:
    """Gives the folder of the files, which is in Hugging Face's own cache unless one is named."""
    progress = _Progress(f"Downloading {name}", sum(sizes.values()), notify)
    for file, size in sizes.items():
        path = hub.hf_hub_download(name, file, local_dir=folder, tqdm_class=_listener(progress.reach))
        progress.earlier += size
    return Path(path).parent


class _Progress:
    """Tells each tenth once, which reads well in a CI log too."""

    def __init__(self, label: str, total: int, notify: Notify) -> None:
        self.earlier = 0  # the bytes of finished files
        self._label, self._total, self._notify = label, total, notify
        self._told = 0

    def reach(self, done: int) -> None:
        tenths = min(10 * (self.earlier + done) // max(self._total, 1), 10)
        if tenths > self._told:
            self._told = tenths
            self._notify(f"{self._label}: {tenths * 10}% of {_amount(self._total)}")


def _listener(reach: Callable[[int], None]) -> type[tqdm]:
    """A progress bar that draws nothing and passes its count on."""

    class Listener(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: int = 1) -> None:
            self.n += n
            reach(self.n)

    return Listener


def _require_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise OSError(errno.ENOSPC, f"it needs {_amount(needed)}, but {_amount(free)} are free", str(folder))


def _amount(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
