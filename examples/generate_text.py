"""Streams SmolLM2's answer to a question, from weights of 4 bits and a cache that grows in place.

It needs the packages onnx and tokenizers, and a folder from onnxruntime-genai's model builder. With
the extra "bench", `python -m benchmarks.decoding.files` makes one and prints its path.
"""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

import cinn.onnx as ort

CHAT = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"


def generate(folder: Path, prompt: list[int], most: int) -> Iterator[int]:
    """The likeliest token, again and again."""
    config = json.loads((folder / "genai_config.json").read_text())["model"]
    sizes, ends = config["decoder"], np.ravel(config["eos_token_id"])
    session = ort.InferenceSession(folder / sizes["filename"])
    binding = session.io_binding()
    binding.bind_output("logits")
    shape = [1, sizes["num_key_value_heads"], len(prompt) + most, sizes["head_size"]]
    for layer in range(sizes["num_hidden_layers"]):
        for part in "key", "value":
            # With past and present in one buffer, a call writes only its new tokens' rows.
            cache = ort.OrtValue.ortvalue_from_shape_and_type(shape, np.float32)
            binding.bind_ortvalue_input(f"past_key_values.{layer}.{part}", cache)
            binding.bind_ortvalue_output(f"present.{layer}.{part}", cache)

    new = prompt
    for length in range(len(prompt), len(prompt) + most):
        binding.bind_cpu_input("input_ids", np.array([new], np.int64))
        binding.bind_cpu_input("attention_mask", np.ones((1, length), np.int64))
        session.run_with_iobinding(binding)
        token = int(binding.get_outputs()[0].numpy()[0, -1].argmax())
        if token in ends:
            return
        yield token
        new = [token]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("question", nargs="?", default="Why is the sky blue?")
    parser.add_argument("--tokens", type=int, default=200, help="at most (default: 200)")
    options = parser.parse_args(arguments)

    tokenizer = Tokenizer.from_file(str(options.folder / "tokenizer.json"))
    prompt = tokenizer.encode(CHAT.format(options.question)).ids
    stream, times = DecodeStream(), [time.perf_counter()]
    for token in generate(options.folder, prompt, options.tokens):
        print(stream.step(tokenizer, token) or "", end="", flush=True)
        times.append(time.perf_counter())
    if len(times) > 2:
        rate = (len(times) - 2) / (times[-1] - times[1])
        print(
            f"\n\nThe first token took {times[1] - times[0]:.1f} s, then came {rate:.0f} a second."
        )


if __name__ == "__main__":
    main()
