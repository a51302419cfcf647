"""Turns a Llama-shaped safetensors checkpoint into a quantised GGUF file, without PyTorch."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Precision

from core.embedded.catalogue import Checkpoint

ROWS_AT_ONCE = 512


def convert(checkpoint: Checkpoint, source: Path, target: Path, report: Callable[[int, int], None]) -> None:
    """Holds one tensor in memory at a time. `report` hears the tensors done and their total."""
    config = json.loads((source / "config.json").read_bytes())
    architecture = gguf.MODEL_ARCH[checkpoint.architecture]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = {
        names.get_name(name, try_suffixes=[".weight"]) or name: weights
        for file in sorted(source.glob("*.safetensors"))
        for name, weights in _tensors(file)
    }
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    try:
        _describe_model(writer, checkpoint, config)
        _describe_vocabulary(writer, checkpoint, config, json.loads((source / "tokenizer.json").read_bytes()))
        for name, weights in tensors.items():
            precision = _precision(name, weights, checkpoint)
            shape = gguf.quant_shape_to_byte_shape(weights.shape, precision)
            writer.add_tensor_info(name, shape, np.dtype(np.uint8), int(np.prod(shape)), precision)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, (name, weights) in enumerate(tensors.items(), start=1):
            if name.endswith("attn_q.weight"):
                weights = _interleave(weights, config["num_attention_heads"])
            elif name.endswith("attn_k.weight"):
                weights = _interleave(weights, config["num_key_value_heads"])
            writer.write_tensor_data(_quantise(weights, _precision(name, weights, checkpoint)))
            report(done, len(tensors))
    finally:
        writer.close()


def _tensors(file: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Mapped as 16-bit integers, because numpy has no bfloat16."""
    with gguf.utility.SafetensorsLocal(file) as tensors:
        for name, tensor in tensors.items():
            yield name, tensor.mmap_bytes().view(np.uint16).reshape(tensor.shape)


def _precision(name: str, weights: np.ndarray, checkpoint: Checkpoint) -> Precision:
    if weights.ndim == 1:
        return Precision.F32
    # The embedding doubles as the output layer, where rounding hurts most.
    return Precision.Q8_0 if name == "token_embd.weight" else Precision[checkpoint.precision]


def _interleave(weights: np.ndarray, heads: int) -> np.ndarray:
    """The checkpoint rotates the two halves of each head; ggml rotates neighbouring pairs."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _quantise(weights: np.ndarray, precision: Precision) -> np.ndarray:
    parts = np.array_split(weights, max(1, len(weights) // ROWS_AT_ONCE))
    floats = ((part.astype(np.uint32) << 16).view(np.float32) for part in parts)
    return np.concatenate([gguf.quantize(part, precision) for part in floats])


def _describe_model(writer: gguf.GGUFWriter, checkpoint: Checkpoint, config: dict[str, Any]) -> None:
    writer.add_name(checkpoint.repo)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _describe_vocabulary(
    writer: gguf.GGUFWriter, checkpoint: Checkpoint, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    tokens = {id: (text, gguf.TokenType.NORMAL) for text, id in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    ordered = [tokens[id] for id in range(config["vocab_size"])]
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(checkpoint.pre_tokenizer)
    writer.add_token_list([text for text, _ in ordered])
    writer.add_token_types([kind for _, kind in ordered])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(checkpoint.chat_template)
