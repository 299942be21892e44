"""Converts a Llama or Granite checkpoint from safetensors to GGUF, without torch."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  teaches numpy bfloat16
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from pr_debate.errors import UsageError

_ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "granite": gguf.MODEL_ARCH.GRANITE}
# llama.cpp's name for each way of splitting text before byte-level BPE.
_PRE_TOKENIZERS = {("ByteLevel",): "gpt-2", ("Digits", "ByteLevel"): "smollm"}
# llama.cpp has its fastest CPU kernels for Q4_0. The output layer suffers most from it, and is small.
_WEIGHTS, _EMBEDDINGS = gguf.GGMLQuantizationType.Q4_0, gguf.GGMLQuantizationType.Q8_0


class Checkpoint:
    """Needs only the configuration and the tokenizer at first, so nobody downloads weights in vain."""

    def __init__(self, name: str, folder: Path) -> None:
        self._name = name
        self._folder = folder
        self._config = self._json("config.json")
        if (kind := self._config.get("model_type")) not in _ARCHITECTURES:
            raise self._unsupported(f"the architecture `{kind}`")
        rope = self._config.get("rope_parameters") or {}
        if self._config.get("rope_scaling") or rope.get("rope_type", "default") != "default":
            raise self._unsupported("scaled rotary positions")
        if self._config.get("quantization_config"):
            raise self._unsupported("quantised weights")
        self._rope_base = rope.get("rope_theta") or self._config.get("rope_theta", 10_000)
        self._architecture = _ARCHITECTURES[kind]
        self._heads = self._config["num_attention_heads"]
        self._kv_heads = self._config.get("num_key_value_heads", self._heads)
        self._tokenizer = self._json("tokenizer.json")
        splitter = self._tokenizer.get("pre_tokenizer") or {}
        self._splitters = tuple(step.get("type") for step in splitter.get("pretokenizers", [splitter]))
        if self._splitters not in _PRE_TOKENIZERS:
            raise self._unsupported("its kind of tokenizer")

    def write_gguf(self, target: Path, progress: Callable[[int], None]) -> None:
        """`progress` hears the size of each tensor that is done."""
        writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[self._architecture])
        self._describe(writer)
        self._add_vocabulary(writer)
        for name, weights in self._tensors():
            kind = _storage(name, weights)
            writer.add_tensor(name, gguf.quants.quantize(weights.astype(np.float32), kind), raw_dtype=kind)
            progress(weights.nbytes)
        try:
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_tensors_to_file()
        finally:
            writer.close()

    def _describe(self, writer: gguf.GGUFWriter) -> None:
        config = self._config
        head_size = config.get("head_dim") or config["hidden_size"] // self._heads
        writer.add_name(self._name)
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
        writer.add_vocab_size(config["vocab_size"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_head_count(self._heads)
        writer.add_head_count_kv(self._kv_heads)
        writer.add_key_length(head_size)
        writer.add_value_length(head_size)
        writer.add_rope_dimension_count(head_size)
        writer.add_rope_freq_base(self._rope_base)
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        if self._architecture == gguf.MODEL_ARCH.GRANITE:
            writer.add_attention_scale(config["attention_multiplier"])
            writer.add_embedding_scale(config["embedding_multiplier"])
            writer.add_residual_scale(config["residual_multiplier"])
            writer.add_logit_scale(config["logits_scaling"])

    def _add_vocabulary(self, writer: gguf.GGUFWriter) -> None:
        known = {
            id_: (text, gguf.TokenType.NORMAL) for text, id_ in self._tokenizer["model"]["vocab"].items()
        }
        for added in self._tokenizer["added_tokens"]:
            kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
            known[added["id"]] = (added["content"], kind)
        size = self._config["vocab_size"]
        tokens = [known.get(id_, (f"[PAD{id_}]", gguf.TokenType.UNUSED)) for id_ in range(size)]
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(_PRE_TOKENIZERS[self._splitters])
        writer.add_token_list([text for text, _ in tokens])
        writer.add_token_types([kind for _, kind in tokens])
        gguf.SpecialVocab(self._folder, load_merges=True).add_to_gguf(writer, quiet=True)

    def _tensors(self) -> Iterator[tuple[str, NDArray[Any]]]:
        names = gguf.get_tensor_name_map(self._architecture, self._config["num_hidden_layers"])
        for shard in sorted(self._folder.glob("model*.safetensors")):
            for key in safe_open(shard, framework="numpy").offset_keys():  # type: ignore[no-untyped-call]
                name = names.get_name(key, try_suffixes=(".weight", ".bias"))
                if name is None:
                    raise self._unsupported(f"the tensor `{key}`")
                # Mapping the shard anew each time keeps gigabytes that are done with out of memory.
                with safe_open(shard, framework="numpy") as tensors:
                    weights = tensors.get_tensor(key)
                heads = {"attn_q": self._heads, "attn_k": self._kv_heads}.get(name.split(".")[-2])
                yield name, _interleave(weights, heads) if heads else weights

    def _json(self, name: str) -> dict[str, Any]:
        if not (path := self._folder / name).is_file():
            raise self._unsupported(f"a repository without {name}")
        return dict(json.loads(path.read_bytes()))

    def _unsupported(self, what: str) -> UsageError:
        return UsageError(
            f"`local:{self._name}` cannot be converted: the converter does not support {what}. "
            "Name a GGUF repository or a .gguf file of this model."
        )


def _storage(name: str, weights: NDArray[Any]) -> gguf.GGMLQuantizationType:
    if weights.ndim == 1 or weights.shape[-1] % gguf.GGML_QUANT_SIZES[_WEIGHTS][0]:
        return gguf.GGMLQuantizationType.F32
    return _WEIGHTS if name.startswith("blk.") else _EMBEDDINGS


def _interleave(weights: NDArray[Any], heads: int) -> NDArray[Any]:
    """The checkpoint rotates the two halves of a head against each other; llama.cpp rotates neighbours."""
    return weights.reshape(heads, 2, -1, *weights.shape[1:]).swapaxes(1, 2).reshape(weights.shape)
