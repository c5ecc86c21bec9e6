"""The playground's Python: train a model, and measure what the page draws.

Stop ends Python, so nothing is kept here. The page holds each run's model as `saved`, a pickle
that this file made, with the `code` of the puzzle if that is the reader's own.
"""

import base64
import inspect
import pickle
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from types import ModuleType
from typing import Any

import numpy as np
from page import remember_source, send  # type: ignore[import-not-found]

from relpos import nn
from relpos.arguments import Array
from relpos.nn import examples, exploring, readout, schemes, tasks
from relpos.nn.characters import CharacterModel
from relpos.nn.multihead import Call
from relpos.plot.explorer.contents import MOST_TOKENS
from relpos.plot.names import offset_label, printable

Record = dict[str, Any]
YOURS = "your_puzzle"  # the module that the editor's code becomes
LONG = 64  # the second length at which accuracy is measured
QUICK, FULL = 1024, 4096  # characters in an exam: during training, and after it
COMMONEST = 18  # characters that get a row in the picture of the position term


def train(settings: Record, code: str | None) -> Record:
    """Train, sending a view of the model every few steps, and return the last view."""

    def watch(model: CharacterModel) -> None:
        step = len(model.losses)
        every = 5 if step < 100 else 25  # most changes come early, and a view costs a few steps
        if step == 1 or step % every == 0:
            send(_progress(model, steps, QUICK))

    with _plain_errors():
        task = settings["puzzle"] if code is None else _your_puzzle(code)
        steps = int(settings["steps"]) or tasks.find(task).steps
        options: Record = {name: int(settings[name]) for name in ("layers", "seed")}
        if "max_distance" in schemes.find(settings["scheme"]).options:
            options["max_distance"] = int(settings["k"])
        model = nn.train(
            positions=settings["scheme"], task=task, steps=steps, progress=watch, **options
        )
        return _progress(model, steps, FULL)


def look(saved: str, code: str | None, zeroed: list[str], text: str, answers: str | None) -> Record:
    """A view of a model on this text, with these tables set to zero."""
    with _plain_errors():
        model, measures = _restored(saved, code, *zeroed)
    try:
        _check_length(text)
        return measures | _reading(model, text, answers)
    except ValueError as error:  # the measures still hold
        return measures | {"refusal": str(error), "tokens": [], "questions": [], "weights": []}


def explore(saved: str, code: str | None, zeroed: list[str], text: str, answers: str | None) -> str:
    """The same, as the explorer's page."""
    _check_length(text)
    with _plain_errors():
        model, measures = _restored(saved, code, *zeroed)
        accuracy = measures["accuracy"]
        return exploring.explore_model(model, text, answers=answers, accuracy=accuracy).html


def example(saved: str, code: str | None, length: int, seed: int) -> tuple[str, str]:
    with _plain_errors():
        return _restored(saved, code)[0].example(length, seed)


def _check_length(text: str) -> None:
    if len(text) > MOST_TOKENS:
        raise ValueError(f"the text has {len(text):,} characters, and the most is {MOST_TOKENS}")


def _progress(model: CharacterModel, steps: int, characters: int) -> Record:
    saved = base64.b64encode(pickle.dumps(model)).decode()
    about = {"saved": saved, "name": model.task.name, "step": len(model.losses), "steps": steps}
    return about | _measures(model, characters) | _reading(model, *model.example())


@lru_cache(4)  # so that typing a text does not set the exam again
def _restored(saved: str, code: str | None, *zeroed: str) -> tuple[CharacterModel, Record]:
    if code is not None:
        _your_puzzle(code)  # the pickle names that function
    model = pickle.loads(base64.b64decode(saved))
    for block in model.encoder.blocks:
        for name in zeroed:
            block.attention.positions.tables[name].value[...] = 0
    return model, _measures(model, FULL)


# ---- What the page draws


def _measures(model: CharacterModel, characters: int) -> Record:
    """How a model does on new texts, and what its positions do there."""
    puzzle, alphabet = model.task.puzzle, model.alphabet
    tokens, answers = _exam(puzzle, alphabet, model.config.length, characters)
    long_accuracy = None
    # A scheme or a puzzle may not reach this length. The button "Long text" then shows the error.
    with suppress(Exception):
        long_accuracy, _ = model.evaluate(*_exam(puzzle, alphabet, LONG, characters))
    few = tokens[: tasks.BATCH]
    return {
        "accuracy": model.evaluate(tokens, answers)[0],
        "longAccuracy": long_accuracy,
        "baseline": tasks.baseline(answers, model.config.task),
        "tables": list(getattr(model.encoder.blocks[0].attention.positions, "tables", [])),
        "layers": [_effect(call, few, alphabet) | _value_table(call) for call in model.trace(few)],
    }


@lru_cache(8)
def _exam(puzzle: examples.Puzzle, alphabet: str, n: int, characters: int) -> examples.Batch:
    rng = np.random.default_rng([n, 1])  # no training starts from this seed
    tokens, answers = examples.pose(puzzle, alphabet, characters // n, n, rng)
    if (answers == examples.NO_ANSWER).all():
        raise ValueError(f"the puzzle answered nothing in {len(tokens)} texts with n = {n}")
    return tokens, answers


def _effect(call: Call, tokens: Array, alphabet: str) -> Record:
    """What positions add to the score at each offset, for the mean query of each character."""
    present, counts = np.unique(tokens, return_counts=True)
    shown = np.sort(present[np.argsort(-counts)[:COMMONEST]])
    # Each character takes the place of a head, and all of them get the mean key.
    queries = np.array([call.query[:, 0][tokens == token].mean(axis=0) for token in shown])
    query = queries[None, :, None]  # (1, characters, 1, d)
    key = np.broadcast_to(call.key.mean(axis=(0, 1, 2)), query.shape)
    furthest = tokens.shape[1] - 1
    scores = readout.score_by_offset(call._replace(query=query, key=key), furthest)
    scores = scores[:, : furthest + 1]  # a puzzle's model cannot look ahead
    return {
        "effect": (scores - scores.mean(axis=1, keepdims=True)).astype(float).round(2),
        "characters": [printable(alphabet[token]) for token in shown],
        "offsets": [offset_label(offset) for offset in range(-furthest, 1)],
    }


def _value_table(call: Call) -> Record:
    """The rows of a^V for offsets up to 0, and the mean weight that each gets."""
    if "a_v" not in call.arguments:
        return {}
    cache = call.cache()
    k = cache.inputs.left
    return {
        "a_v": cache.inputs.a_v[: k + 1].astype(float).round(3),
        "rowWeights": readout.row_weights(cache)[0, : k + 1],
        "rows": [offset_label(offset, left=k) for offset in range(-k, 1)],
    }


def _reading(model: CharacterModel, text: str, answers: str | None) -> Record:
    """A model's attention and answers on one text."""
    weights = [readout.seen_weights(cache)[0, 0] for cache in model.attention(text)]
    return {
        "text": text,
        "answers": answers,
        "tokens": [printable(token) for token in model.tokens(text)],
        "questions": exploring.questions(model, text, answers),
        "weights": np.array(weights, float).round(4),
    }


# ---- The reader's own puzzle


def _your_puzzle(code: str) -> examples.Puzzle:
    """Run the editor's code, and return its last function of two arguments."""
    module = sys.modules[YOURS] = ModuleType(YOURS)
    vars(module).update(np=np, LETTERS="abcdefgh")  # as in the lessons, whose puzzles use them
    remember_source(code, YOURS)
    exec(compile(code, YOURS, "exec"), vars(module))
    for name, function in reversed(vars(module).items()):
        is_yours = inspect.isfunction(function) and function.__module__ == YOURS
        if is_yours and function.__qualname__ == name and _takes_two(function):
            return function  # type: ignore[no-any-return]
    raise ValueError("the editor holds no puzzle. Begin one with: def my_puzzle(n, rng):")


def _takes_two(function: Any) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return len(parameters) >= 2 and sum(p.default is p.empty for p in parameters) <= 2


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Add the line of the editor from which an error came, and none of relpos's own lines."""
    try:
        yield
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)
        if yours := [frame for frame in frames if frame.filename == YOURS]:
            error.add_note(f"In your puzzle, line {yours[-1].lineno}: {yours[-1].line}")
        raise
