"""embed.py MODEL.onnx: sentence embeddings on ONNX Runtime, with signposts. See ../latency.md."""

import random
import sys
from typing import Any

import flamed
import numpy as np
import onnxruntime


@flamed.span("load")
def load(path: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 4
    # Idle threads spin by default, which starves the others where cores are fewer than threads.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


@flamed.span("predict")
def predict(session: Any, tokens: list[int]) -> Any:
    ids = np.array([tokens])
    inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    with flamed.span("infer"):
        (states,) = session.run(None, inputs)
    with flamed.span("pool"):
        return states.mean(axis=1)


def main() -> None:
    session = load(sys.argv[1])
    # The model's time depends on how many tokens it gets, not on which.
    chance = random.Random(1)
    for _ in range(500):
        length = 500 if chance.random() < 0.02 else chance.randint(8, 48)
        predict(session, chance.choices(range(1000, 30000), k=length))


if __name__ == "__main__":
    main()
