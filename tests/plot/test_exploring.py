"""What a model's page says that it was asked, and what it answered."""

import json
import re

import pytest

from relpos import nn
from relpos.nn.exploring import explore_model, sample

TEXT = "Tick tock. The clock struck one. " * 60


def two_back(n, rng):
    text = "".join(rng.choice(list("X<y "), n))
    return text, "  " + text[:-2]


def trained(*text, **options):
    return nn.train(*text, **options, steps=2, progress=False)


def data(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.html)[1])


def truths(page):
    return {question["i"]: question["truth"] for question in data(page)["questions"]}


def test_a_built_in_puzzle_is_solved_for_the_text_that_the_model_sees():
    model = trained(task="three-back")
    page = explore_model(model, " ABCde ")
    assert truths(page) == {3: "a", 4: "b"}
    assert [q["given"] for q in data(page)["questions"]] == list(model.predict("abcde")[3:])
    assert truths(explore_model(model, "ab")) == {}


def test_your_own_puzzle_has_true_answers_only_for_its_own_texts(tmp_path):
    nn.save(trained(task=two_back), tmp_path / "model.npz")
    model = nn.load(tmp_path / "model.npz")
    _, answers = model.example()
    page = explore_model(model)
    assert truths(page) == {i: answer for i, answer in enumerate(answers) if answer != " "}
    assert "accuracy" not in data(page)["caption"]
    assert truths(explore_model(model, "X y")) == {0: None, 1: None, 2: None}
    with pytest.raises(ValueError, match="2 answers for 3 characters"):
        explore_model(model, "X y", answers="ab")


def test_fill_asks_at_each_hidden_character():
    model = trained(TEXT)
    text, whole = sample(model)
    assert truths(explore_model(model)) == {text.index("_"): whole[text.index("_")]}
    assert truths(explore_model(model, "t_ck t_ck")) == {1: None, 6: None}
    assert truths(explore_model(model, "tick")) == {}


def test_next_is_answered_by_the_text_itself():
    page = explore_model(trained(TEXT, task="next"), "a b")
    assert truths(page) == {0: "␣", 1: "b", 2: None}


def test_a_loaded_model_of_text_asks_for_one(tmp_path):
    nn.save(trained(TEXT), tmp_path / "model.npz")
    with pytest.raises(ValueError, match="give a text"):
        explore_model(nn.load(tmp_path / "model.npz"))


def test_the_task_and_the_scheme_are_each_named_once():
    shown = data(explore_model(trained(positions="alibi", task="how-far"), accuracy=0.4))
    said = shown["caption"] + shown["layers"][0]["words"]["note"]
    assert [said.count(words) for words in ("how-far", "“alibi”", "40.0%")] == [1, 1, 1]
