"""Write the files that `test_stored_data.py` opens. Run it with relpos 0.2.0 (commit 68b95b0):

PYTHONPATH=that/checkout:. python -P -c "import tests.released.write_fixtures as w; w.write()"
"""

import pickle
from pathlib import Path

import numpy as np

import relpos
from relpos import nn

HERE = Path(__file__).parent
TEXT, PHRASE = "the cat saw a dog. " * 40, "the c_t saw"


class LogBuckets:
    """A user's own scheme. A pickle names it by this module."""

    def __init__(self, config, rng):
        self.a_k = nn.Parameter(rng.normal(0, 0.02, (11, config.d)))

    def __call__(self, query, key, causal):
        n_q, n_k = query.shape[-2], key.shape[-2]
        offset = np.arange(n_k) - np.arange(n_k - n_q, n_k)[:, None]
        row = 5 + np.sign(offset) * np.digitize(abs(offset), [1, 2, 4, 8, 16])

        def backward(grads):
            self.a_k.grad += grads.a_k
            return grads.query, grads.key

        return {"query": query, "key": key, "a_k": self.a_k.value, "relations": row}, backward


def models():
    """Each model, with what it computed when it was stored. They are narrow, to be small."""
    from relpos.nn.character_training import learn
    from relpos.nn.config import Config

    for positions in (LogBuckets, "shaw+sinusoidal", "t5", "rope", "alibi", "transformer-xl"):
        config = Config(positions, layers=1, width=8, heads=2, feed_forward=8)
        model = learn(TEXT, config, seed=0, steps=20, rate=0.01)
        model.held_out = TEXT.strip()
        weights = model.attention(PHRASE)[0].weights
        yield model, weights, model.fill(PHRASE), model.accuracy()


def caches():
    """Each method's cache, with a `d_out` and the gradients that it gave."""
    rng = np.random.default_rng(0)
    query, key, value, d_out = rng.normal(size=(4, 2, 6, 3))
    a_k, a_v = rng.normal(size=(2, 5, 3))
    inputs = query, key, value, a_k, a_v
    options = {
        "offsets": {"causal": True},
        "relations": {"relations": rng.integers(5, size=(6, 6))},
    }
    for method in ("loops", "pairwise", "vectorised", "blocked"):
        for name, option in options.items():
            _, cache = relpos.forward(*inputs, method=method, **option)
            yield f"{method}, {name}", cache, d_out, relpos.backward(d_out, cache)
    for name in ("loops", "vectorised"):
        _, cache = getattr(relpos, name).forward(query[0], key[0], value[0], a_k, a_v)
        yield name, cache, d_out[0], getattr(relpos, name).backward(d_out[0], cache)


def write():
    assert relpos.__version__ == "0.2.0"
    stored = list(models())
    (HERE / "models_0.2.0.pickle").write_bytes(pickle.dumps(stored))
    (HERE / "caches_0.2.0.pickle").write_bytes(pickle.dumps(list(caches())))
    nn.save(stored[1][0], HERE / "model_version_2.npz")
