"""Turns a SmolLM model's safetensors into a 4-bit GGUF file, without torch.

It runs as a program, since its packages may have been fetched only for this, and imports nothing of
redraft. It prints the share that is done.
"""

import itertools
import json
import struct
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

Weights = NDArray[Any]

_VALUES_AT_ONCE = 2**22


def convert(files: Mapping[str, Path], target: Path, pre_tokenizer: str) -> None:
    config = json.loads(files["config.json"].read_bytes())
    writer = gguf.GGUFWriter(target, config["model_type"])
    _write_architecture(writer, config)
    writer.add_tokenizer_pre(pre_tokenizer)
    _write_tokenizer(writer, files, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    shards = [path for name, path in sorted(files.items()) if name.endswith(".safetensors")]
    total, done = sum(path.stat().st_size for path in shards), 0
    for name, stored in itertools.chain.from_iterable(map(_read_tensors, shards)):
        done += stored.nbytes
        print(f"{done / total:.3f}", flush=True)
        if head_count := heads.get(name.split(".")[-2]):
            stored = _interleave_rotary_halves(stored, head_count)
        kind = _precision(name, stored)
        # The embeddings alone would take 2 GB if they were widened all at once.
        blocks = np.array_split(stored, 1 + stored.size // _VALUES_AT_ONCE)
        packed = np.concatenate([gguf.quants.quantize(_widened(block), kind) for block in blocks])
        gguf_name = names.get_name(name, try_suffixes=(".weight",))
        writer.add_tensor(str(gguf_name), packed, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _precision(name: str, weights: Weights) -> gguf.GGMLQuantizationType:
    if weights.ndim == 1:
        return gguf.GGMLQuantizationType.F32
    # The embeddings double as the output layer, which 4 bits would harm most.
    if "embed_tokens" in name or "lm_head" in name:
        return gguf.GGMLQuantizationType.Q8_0
    return gguf.GGMLQuantizationType.Q4_0


def _interleave_rotary_halves(weights: Weights, heads: int) -> Weights:
    """Transformers rotates the two halves of a head; llama.cpp rotates neighbouring pairs."""
    rows, columns = weights.shape
    halves = weights.reshape(heads, 2, rows // heads // 2, columns)
    return halves.swapaxes(1, 2).reshape(rows, columns)


def _read_tensors(path: Path) -> Iterator[tuple[str, Weights]]:
    # Read directly because numpy, and so the safetensors package's numpy loader, has no bfloat16.
    with path.open("rb") as file:
        (header_size,) = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(header_size))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            start, end = entry["data_offsets"]
            file.seek(8 + header_size + start)
            dtype = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}[entry["dtype"]]
            yield name, np.frombuffer(file.read(end - start), dtype).reshape(entry["shape"])


def _widened(stored: Weights) -> NDArray[np.float32]:
    if stored.dtype.kind == "u":  # a bfloat16 is the upper half of a float32
        return (stored.astype(np.uint32) << 16).view(np.float32)
    return stored.astype(np.float32)


def _write_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)


def _write_tokenizer(
    writer: gguf.GGUFWriter, files: Mapping[str, Path], config: dict[str, Any]
) -> None:
    tokenizer = json.loads(files["tokenizer.json"].read_bytes())
    settings = json.loads(files["tokenizer_config.json"].read_bytes())
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    vocabulary = tokenizer["model"]["vocab"] | added
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(tokens)
    types = dict.fromkeys(added, gguf.TokenType.USER_DEFINED)
    types |= dict.fromkeys(special, gguf.TokenType.CONTROL)
    writer.add_token_types([types.get(token, gguf.TokenType.NORMAL) for token in tokens])
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    if template_file := files.get("chat_template.jinja"):
        writer.add_chat_template(template_file.read_text(encoding="utf-8"))
    elif template := settings.get("chat_template"):
        writer.add_chat_template(template)


if __name__ == "__main__":
    output, family, *inputs = sys.argv[1:]
    try:
        convert(dict(zip(inputs[::2], map(Path, inputs[1::2]), strict=True)), Path(output), family)
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}")
