"""Embeds sentences of different lengths with one compile, and finds each one's closest.

It downloads all-MiniLM-L6-v2, and needs the packages onnx, huggingface_hub and tokenizers.
"""

import time

import numpy as np
import numpy.typing as npt
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import cinn.onnx

MODEL = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [
    "The cat sleeps.",
    "A kitten is taking a long nap on the sofa by the window.",
    "Stocks fell sharply today.",
    "Investors sold their shares after the central bank raised interest rates for a third time.",
    "How do I bake bread?",
    "Knead the dough, let it rise for two hours, and put it in a hot oven.",
]


def main() -> None:
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    path = hf_hub_download(MODEL, "onnx/model.onnx")
    start = time.perf_counter()
    session = cinn.onnx.InferenceSession(path)
    print(f"loaded and compiled in {time.perf_counter() - start:.2f} s")

    executables = set()

    def embed(sentence: str) -> npt.NDArray[np.float32]:
        ids = np.array([tokenizer.encode(sentence).ids])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        executables.add(session.compile(feed))
        start = time.perf_counter()
        (states,) = session.run(None, feed)
        print(f"{ids.size:3} tokens in {1000 * (time.perf_counter() - start):4.1f} ms")
        mean: npt.NDArray[np.float32] = states[0].mean(0)
        return mean / np.float32(np.linalg.norm(mean))

    vectors = np.stack(list(map(embed, SENTENCES)))
    print(f"{len(SENTENCES)} sentences, {len(executables)} compile")
    similarity = vectors @ vectors.T - 2 * np.eye(len(SENTENCES))
    for sentence, closest in zip(SENTENCES, similarity.argmax(1), strict=True):
        print(f"{sentence}\n    -> {SENTENCES[closest]}")


if __name__ == "__main__":
    main()
