"""Models from Hugging Face, their inputs, and their export to ONNX. The tests use these too."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.workloads import Array

Feed = dict[str, Array]


def _tokens(rng: np.random.Generator, batch: int, length: int) -> Feed:
    """All sequences but the first end in padding."""
    mask = np.ones((batch, length), np.int64)
    mask[1:, -3:] = 0
    return {"input_ids": rng.integers(1000, 5000, (batch, length)), "attention_mask": mask}


def _images(rng: np.random.Generator, batch: int, _: int) -> Feed:
    return {"pixel_values": rng.uniform(-1, 1, (batch, 3, 224, 224)).astype(np.float32)}


def _spectrograms(rng: np.random.Generator, batch: int, _: int) -> Feed:
    return {"input_features": rng.uniform(-1, 1, (batch, 80, 3000)).astype(np.float32)}


def _sounds(rng: np.random.Generator, batch: int, length: int) -> Feed:
    return {"input_values": rng.standard_normal((batch, 200 * length), np.float32)}


class Pretrained(NamedTuple):
    repository: str
    draw: Callable[[np.random.Generator, int, int], Feed]
    is_encoder_of: bool = False  # Whether the model is the repository's encoder alone.

    def feed(self, batch: int = 1, length: int = 128) -> Feed:
        return self.draw(np.random.default_rng(0), batch, length)

    def load(self) -> Any:
        """A module from the arrays of a feed, in order, to `last_hidden_state`."""
        import torch
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        whole = transformers.AutoModel.from_pretrained(self.repository, dtype=torch.float32)
        whole.config.use_cache = False
        names = list(self.feed())

        class HiddenState(torch.nn.Module):  # type: ignore[misc]
            def forward(self, *tensors: Any) -> Any:
                return self.model(**dict(zip(names, tensors, strict=True))).last_hidden_state

        module = HiddenState()
        module.model = whole.encoder if self.is_encoder_of else whole
        return module.eval().requires_grad_(False)

    def export(self, module: Any, path: Path, dynamo: bool = True) -> None:
        """With a free batch size, and for sequences a free length."""
        import torch

        feed = self.feed(2, 32)
        axes = {k: {0: "batch"} | ({1: "length"} if x.ndim == 2 else {}) for k, x in feed.items()}
        shapes = tuple(dict.fromkeys(each, torch.export.Dim.DYNAMIC) for each in axes.values())
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                module,
                tuple(map(torch.from_numpy, feed.values())),
                path,
                input_names=list(feed),
                dynamo=dynamo,
                verbose=False,
                **{"dynamic_shapes": (shapes,)} if dynamo else {"dynamic_axes": axes},
            )


MODELS = {
    "all-MiniLM-L6-v2": Pretrained("sentence-transformers/all-MiniLM-L6-v2", _tokens),
    "distilgpt2": Pretrained("distilbert/distilgpt2", _tokens),
    "resnet-50": Pretrained("microsoft/resnet-50", _images),
    "vit-base": Pretrained("google/vit-base-patch16-224", _images),
    "whisper-tiny": Pretrained("openai/whisper-tiny", _spectrograms, is_encoder_of=True),
    "dinov2-small": Pretrained("facebook/dinov2-small", _images),
    "wav2vec2-base": Pretrained("facebook/wav2vec2-base-960h", _sounds),
}
