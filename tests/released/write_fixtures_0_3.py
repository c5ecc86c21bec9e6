"""Write the files of 0.3.0 that `test_stored_data.py` opens. Run it with commit 6ea692a:

PYTHONPATH=that/checkout:. python -P -c "import tests.released.write_fixtures_0_3 as w; w.write()"
"""

import pickle

import numpy as np

import relpos
from relpos import nn
from tests.released.write_fixtures import HERE, TEXT, LogBuckets, caches

MODELS = [  # the task, the scheme, and its options
    ("fill", "t5", {}),
    ("next", "t5", {"reach": 20}),
    ("told-where", "t5", {}),
    ("next", "learned", {}),
    ("first", "learned", {}),
    ("needle", "alibi", {}),
    ("how-far", "shaw", {}),
    ("three-back", "transformer-xl", {}),
    ("next", "clipped-rope", {}),
    ("told-where", LogBuckets, {}),
]


def computed(model, text):
    """Each layer's attention, and the scores of every answer at each place."""
    tokens = model.encode(text)[None]
    logits, _ = model(tokens, np.ones(tokens.shape, bool))
    return model.attention(text)[0].weights[0, :, -1], logits


def write():
    from relpos.nn.character_training import learn
    from relpos.nn.config import Config

    assert relpos.__version__ == "0.3.0"
    stored = []
    for task, positions, options in MODELS:
        reads_text = task in ("fill", "next")
        sizes = {"layers": 1, "width": 8, "heads": 2 if reads_text else 1, "feed_forward": 8}
        config = Config(positions, task=task, **sizes, **options)
        model = learn(TEXT if reads_text else "", config, seed=0, steps=30, rate=0.03)
        model.held_out = TEXT.strip() if reads_text else ""
        length = config.length if positions == "learned" else 150
        text = TEXT[:length].strip() if reads_text else model.example(length)[0]
        stored.append((model, text, *computed(model, text)))
        if isinstance(positions, str):
            nn.save(model, HERE / "models_0.3.0" / f"{task}_{positions}.npz")
    (HERE / "models_0.3.0.pickle").write_bytes(pickle.dumps(stored))
    (HERE / "caches_0.3.0.pickle").write_bytes(pickle.dumps(list(caches())))
