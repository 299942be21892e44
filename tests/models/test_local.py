"""The embedded provider. Tests that need the `local` extra skip without it; only one downloads."""

import errno
import json
import os
import shutil
from types import SimpleNamespace

import pytest

from pr_debate.errors import UsageError
from pr_debate.models.base import ModelError, Request
from pr_debate.models.lineup import choose, connect
from pr_debate.settings import Settings

NAME = "maker/tiny-llama"
CONFIG = {
    "model_type": "llama",
    "vocab_size": 4,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 8,
    "max_position_embeddings": 64,
    "rms_norm_eps": 1e-5,
}
TOKENIZER = {
    "pre_tokenizer": {"type": "ByteLevel"},
    "model": {"vocab": {"a": 0, "b": 1}, "merges": [["a", "b"]]},
    "added_tokens": [{"id": 2, "content": "<end>", "special": True}],
}


def reach(name, environ, notify=print, **options):
    settings = Settings(debater=f"local:{name}", judge="human", **options)
    return connect(choose(settings, {}, embedded_fallback=False).debaters[0], settings, environ, notify)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A folder in place of a Hugging Face repository. `events` has downloads and notices in order."""
    pytest.importorskip("xllamacpp")
    import huggingface_hub

    from pr_debate.models.local.cache import model_file

    repository, cache, events = tmp_path / "repository", tmp_path / "cache", []
    repository.mkdir()

    def listing(name):
        files = repository.iterdir()
        return [huggingface_hub.RepoFile(path=f.name, size=f.stat().st_size, oid="0") for f in files]

    def download(name, file, tqdm_class, local_dir=None):
        events.append(file)
        with tqdm_class(total=1, initial=0) as bar:
            bar.update((repository / file).stat().st_size)
        return shutil.copy(repository / file, local_dir) if local_dir else repository / file

    monkeypatch.setattr(huggingface_hub, "list_repo_tree", listing)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    return SimpleNamespace(
        repository=repository,
        events=events,
        fetch=lambda: model_file(NAME, {"PR_DEBATE_CACHE": str(cache)}, events.append),
        stored=lambda: [path.name for path in cache.glob("models/*") if path.suffix != ".lock"],
    )


def publish(folder, **config):
    import numpy as np
    from safetensors.numpy import save_file

    rows = np.arange(32, dtype=np.float32).repeat(32).reshape(32, 32)
    tensors = {"model.embed_tokens.weight": rows[:4], "model.layers.0.self_attn.q_proj.weight": rows}
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(CONFIG | config))
    (folder / "tokenizer.json").write_text(json.dumps(TOKENIZER))


def test_safetensors_are_announced_converted_once_and_then_need_no_network(hub):
    import gguf

    publish(hub.repository)
    file = hub.fetch()
    assert hub.events.index(f"Downloading {NAME}: 0 MB, once") < hub.events.index("model.safetensors")
    assert f"Downloading {NAME}: 100% of 0 MB" in hub.events
    query = next(tensor for tensor in gguf.GGUFReader(file).tensors if tensor.name == "blk.0.attn_q.weight")
    assert list(gguf.dequantize(query.data, query.tensor_type)[:8, 0]) == [0, 2, 1, 3, 4, 6, 5, 7]
    shutil.rmtree(hub.repository)
    assert (hub.fetch(), hub.stored()) == (file, [file.name])


def test_a_gguf_repository_gives_its_best_whole_file(hub):
    for file in ("m-Q2_K.gguf", "m-Q8_0.gguf", "m-Q4_0.gguf", "mmproj-Q4_K_M.gguf", "m-Q4_K_M-01-of-02.gguf"):
        (hub.repository / file).write_text(file)
    assert hub.fetch().read_text() == "m-Q4_0.gguf"


@pytest.mark.parametrize("config", [{"model_type": "mamba"}, {"rope_scaling": {"factor": 8}}])
def test_an_unsupported_model_is_refused_before_its_weights_are_fetched(hub, config):
    publish(hub.repository, **config)
    with pytest.raises(UsageError, match=r"does not support.*GGUF repository"):
        hub.fetch()
    assert "model.safetensors" not in hub.events


def test_too_little_space_is_refused_before_the_weights_are_fetched(hub, monkeypatch):
    publish(hub.repository)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=10))
    with pytest.raises(UsageError, match="Free some disk space"):
        hub.fetch()
    assert "model.safetensors" not in hub.events


def test_a_disk_that_fills_up_leaves_no_half_model(hub, monkeypatch):
    def fail(writer):
        raise OSError(errno.ENOSPC, "No space left on device")

    publish(hub.repository)
    monkeypatch.setattr("gguf.GGUFWriter.write_tensors_to_file", fail)
    with pytest.raises(UsageError, match="No space left"):
        hub.fetch()
    assert hub.stored() == []


def test_a_missing_or_damaged_file_is_bad_input(tmp_path):
    pytest.importorskip("xllamacpp")
    with pytest.raises(UsageError, match="is not a file"):
        reach(tmp_path / "qwen.gguf", {})
    (tmp_path / "qwen.gguf").write_text("no model")
    with pytest.raises(UsageError, match="could not load"):
        reach(tmp_path / "qwen.gguf", {})


@pytest.mark.embedded
def test_a_real_model_obeys_a_schema_and_reports_its_limits(capfd):
    quote = 'query = "SELECT * FROM users WHERE name = \'" + name + "\'"'
    fields = {"claim": {"type": "string", "maxLength": 20}, "quote": {"enum": [quote]}}
    schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
    request = Request("You review code.", quote, "Name the defect in JSON.", schema)
    model = reach("HuggingFaceTB/SmolLM2-135M-Instruct", os.environ, [].append, context_tokens=2_000)
    capfd.readouterr()

    reply = model.open(request).send(200, None)
    answer = json.loads(reply.text)
    assert (reply.stop, answer["quote"], len(answer["claim"]) <= 20) == ("done", quote, True)
    cut = model.open(request).send(2, None)
    assert (cut.stop, cut.usage.cached_tokens > 0, cut.usage.unpriced_tokens) == ("cut_off", True, 0)
    with pytest.raises(ModelError) as caught:
        model.open(Request("", "", "word " * 3_000)).send(10, None)
    assert caught.value.kind == "overflow"
    assert capfd.readouterr() == ("", "")
