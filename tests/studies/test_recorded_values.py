"""What a run records for a figure is what the model holds, under the right name."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import relpos
from relpos import nn
from relpos.data.record import Tables
from relpos.nn.characters import CharacterModel
from relpos.nn.parameter import parameters
from relpos.studies import (
    characters,
    checkpoints,
    pointer,
    scaling,
    step_cost,
    step_size,
    tables,
    translation,
)
from relpos.studies.translation import parallel_text
from tests.studies.test_measurements import data, trees  # noqa: F401

ROUNDED = {"atol": 6e-4}


def plant(model, *_):
    """In place of training: give every table its own numbers. Return the a^K and the a^V."""
    rng, found = np.random.default_rng(0), {"a_k": [], "a_v": []}
    for name, parameter in parameters(model).items():
        if name[-3:] in found:
            parameter.value[:] = rng.normal(size=parameter.value.shape)
            found[name[-3:]].append(parameter.value)
    return found


def effects(caches, k):
    """The mean query's position term and the mean weight, for each head and table row."""
    terms, weights = [], []
    for cache in caches:
        x, n = cache.inputs, cache.weights.shape[-1]
        row = (np.arange(n) - np.arange(n)[:, None]).clip(-k, k) + k
        terms.append(x.query.mean(axis=(0, 2)) @ x.a_k.T / np.sqrt(x.query.shape[-1]))
        mean = cache.weights.mean(axis=0)
        weights.append(np.transpose([mean[:, row == r].sum(axis=1) / n for r in range(2 * k + 1)]))
    term = np.mean(terms, axis=0)
    return term - term.mean(axis=1, keepdims=True), np.mean(weights, axis=0)


def test_tables(monkeypatch):
    model = nn.train("the name of a class " * 200, max_distance=3, steps=1, progress=False)
    planted, traces, trace = plant(model), [], CharacterModel.trace
    monkeypatch.setattr(tables, "train", lambda *_, **__: model)
    monkeypatch.setattr(
        CharacterModel, "trace", lambda *given: traces.append(trace(*given)) or traces[-1]
    )
    record = tables.run(0, 1, "shaw", 3)

    for number, layer in enumerate(record["layers"]):
        assert_allclose(layer["a_k"], planted["a_k"][number], **ROUNDED)
        assert_allclose(layer["a_v"], planted["a_v"][number], **ROUNDED)
        expected = effects([traces[0][number].cache()], 3)
        assert_allclose([layer["position_term"], layer["row_weights"]], expected, **ROUNDED)
    for number, cache in enumerate(model.attention(tables.PHRASE)):
        assert_allclose(record["weights"][number], cache.weights[0], **ROUNDED)
        for name, array in record["inputs"][number].items():
            assert_allclose(array, np.squeeze(getattr(cache.inputs, name)), **ROUNDED)
    first = relpos.forward(**record["inputs"][0])[1]
    assert_allclose(record["first_layer_content_scores"], first.content_scores, atol=0.02)
    assert_allclose(record["first_layer_position_scores"], first.position_scores, atol=0.02)


def test_each_length_has_its_own_accuracy_and_bits(monkeypatch):
    def evaluate(_, tokens, __):
        return tokens.shape[1] / 1000, tokens.shape[1] * np.log(2)

    monkeypatch.setattr(CharacterModel, "evaluate", evaluate)
    record = characters.run(1, 0.01, 1, [32, 64, 128], layers=1, text="abc " * 1000)
    assert record["accuracy"] == {"32": 0.032, "64": 0.064, "128": 0.128}
    assert record["bits"] == {"32": 32, "64": 64, "128": 128}


def test_the_translators_picture(data, monkeypatch):  # noqa: F811
    names = [f"multi30k/{name}.lc.norm.tok" for name in parallel_text.SPLITS.values()]
    data(
        {f"{name}.{side}": "a red coat by the river .\n" for name in names for side in ("en", "de")}
    )
    planted, traces, logits = {}, [], translation.Translator.logits

    def traced(model, source, target, trace=None):
        traces.extend([] if trace is None else [trace])
        return logits(model, source, target, trace=trace)

    monkeypatch.setattr(translation, "fit", lambda model, *_: planted.update(plant(model)))
    monkeypatch.setattr(translation.Translator, "logits", traced)
    monkeypatch.setattr(translation, "beam_search", lambda *_: [[5, 6, 7]])
    options = translation.STUDY.settings["shaw"] | {"subwords": 30}
    picture = translation.run(1, 0.01, **options)["picture"]

    (trace,) = traces
    for side, layer in {"encoder": 0, "decoder": 2}.items():
        cache = trace[layer].cache()
        assert_allclose(cache.inputs.a_k, planted["a_k"][layer])
        assert_allclose(picture[side]["position_term"], effects([cache], 16)[0], **ROUNDED)


def test_the_pointers_examples(data, monkeypatch):  # noqa: F811
    data({f"ud_english_ewt/en_ewt-ud-{n}.conllu": trees(-2, 3) for n in pointer.SPLITS.values()})

    def fit(model, *_):
        """Every key is zero. Subjects get 1 for each place to the right, and objects -2."""
        model.key.weight.value[:] = model.query.weight.value[:] = model.a_k.value[:] = 0
        model.query.bias.value[[0, 64]] = 8, -16  # the scale is 1/8
        model.a_k.value[:, 0] = np.arange(-8, 9)

    monkeypatch.setattr(pointer, "fit", fit)
    record, slopes = pointer.run(1, 0.01, 1, "none", True), {"subject": 1, "object": -2}
    for role, slope in slopes.items():
        assert_allclose(record[role]["position_term"], slope * np.arange(-8, 9))
    for example, (_, verb, role) in zip(record["examples"], pointer.EXAMPLES, strict=True):
        assert (example["words"][example["verb"]], example["role"]) == (verb, role)
        scores = slopes[role] * (np.arange(len(example["words"])) - example["verb"])
        assert_allclose([example["content"], example["position"]], [0 * scores, scores])
        assert_allclose(example["weights"], np.exp(scores) / np.exp(scores).sum(), **ROUNDED)


def test_a_right_answer_counts_as_against_position_only_if_position_prefers_another_word():
    class Model:
        """Position prefers the next word. Content picks the first word, or else the next."""

        def __call__(self, words):
            query = np.ones((2, 2, 4, 1))  # (sentences, roles, words, d)
            key = np.array([[9.0, 0, 0, 0], [0, 0, 0, 0]])[:, None, :, None]
            a_k = 3.0 * (np.arange(-8, 9) == 1)[:, None]
            return relpos.forward(query, key, key, a_k)[1], None

    # (sentence, role, verb, dependent). Of the subjects, only the last is missed.
    links = np.array([(0, 0, 2, 0), (1, 0, 2, 3), (1, 0, 1, 2), (1, 0, 2, 0), (1, 1, 0, 1)])
    found = pointer._test(Model(), [(np.full((2, 4), 5), links)])
    measures = ("links", "accuracy", "right_against_position")
    assert [found["subject"][name] for name in measures] == [4, 0.75, 0.25]
    assert [found["object"][name] for name in measures] == [1, 1, 0]


def test_a_steps_time_is_a_multiple_of_that_without_positions(monkeypatch):
    clock, seconds = [0.0], {"none": 2, "rope": 3, "alibi": 5}
    monkeypatch.setattr(step_cost, "time", SimpleNamespace(perf_counter=lambda: sum(clock)))
    monkeypatch.setattr(
        step_cost, "fit", lambda m, *_: clock.append(seconds.get(m.config.positions, 1))
    )
    ratios = step_cost.run(0, turns=2)["step_ratio"]
    assert [ratios[name] for name in ("none", "rope", "alibi", "shaw")] == [1, 1.5, 2.5, 0.5]


def test_checkpoints(monkeypatch):
    a_k, a_v = np.array([[3, 4], [0, 2], [-1, 0]]), np.array([[1, 0], [0, 7], [6, 8]])
    layers = [Tables(f"l{i}", "", (2, 0), "zero", a_k=i * a_k, a_v=a_v) for i in range(1, 6)]
    monkeypatch.setattr(checkpoints, "read_tables", lambda _: layers)
    record = checkpoints.run(0, "", most_layers=3)["layers"]
    assert [(x["number"], x["name"]) for x in record] == [(0, "l1"), (2, "l3"), (4, "l5")]
    assert (record[1]["max_distance"], record[1]["beyond"]) == ((2, 0), "zero")
    assert record[1]["a_k"] == {
        "similarity": [[1, 0.8, -0.6], [0.8, 1, 0], [-0.6, 0, 1]],
        "norms": [15, 6, 3],
    }
    assert (record[1]["a_v"]["similarity"][0], record[1]["a_v"]["norms"]) == (
        [1, 0, 0.6],
        [1, 7, 10],
    )


@pytest.mark.parametrize("right", [15, 0])
def test_the_weights_from_a_bias(monkeypatch, right):
    shares = np.add.outer([21, 40], np.arange(-20, right + 1))  # (heads, offsets)
    layer = Tables("t5", "", (20, right), "clip", bias=np.log(shares))
    monkeypatch.setattr(checkpoints, "read_tables", lambda _: [layer])
    near = np.add.outer([21, 40], np.arange(-12, min(right, 12) + 1))
    recorded = checkpoints.run(0, "", 1)["layers"][0]["near_weights"]
    assert_allclose(recorded, near / near.sum(axis=1, keepdims=True), **ROUNDED)


def test_each_kind_of_step_has_its_own_order_of_error():
    record = step_size.run(0, [-2, -3, -14])
    assert record["steps"] == [1e-2, 1e-3, 1e-14]
    for name, order in {"forward": 1, "central": 2, "complex": 2}.items():
        coarse, fine, smallest = record["errors"][name]
        assert coarse / fine == pytest.approx(10**order, rel=0.1)
        assert (smallest < 1e-13) == (name == "complex")


def test_scaling(monkeypatch):
    peaks = {m: scaling.run(0, m, [64])["bytes"][0] for m in ("pairwise", "vectorised")}
    assert peaks["pairwise"] > 64 * 64 * scaling.D * 4 > peaks["vectorised"]  # a vector a pair
    monkeypatch.setattr(scaling, "measure", lambda _, n, __: (n / 10, n * n))
    record = scaling.run(0, "loops", [2, 3])
    assert [list(record[x]) for x in ("lengths", "time", "bytes")] == [[2, 3], [0.2, 0.3], [4, 9]]
