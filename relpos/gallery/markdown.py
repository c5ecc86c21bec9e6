"""The docs' tables of results, and the README's headlines, made from the recorded results."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from ..nn.tasks import LENGTH
from ..studies.pointer import ROLE_NAMES
from ..studies.study import Record, load_results, measured
from ..studies.verdicts import compare, scores
from .comparison import Comparison, listed, provenance
from .schemes import median_cost, tested_lengths

BLOCK = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
DIFFERENCE = "difference (95% interval)"


def refreshed(page: str) -> str:
    """`page`, with what lies between ``<!-- generated: NAME -->`` and ``<!-- end -->`` renewed."""
    return BLOCK.sub(lambda block: f"{block[1]}\n{BLOCKS[block[2]]()}\n\n{block[3]}", page)


def against(study: str, baseline: str, *measure: str | int) -> str:
    """Each setting's mean, and how it differs from the baseline's."""
    results = load_results(study)
    comparison = Comparison(results, baseline, *measure)
    rows = [
        [
            f"`{setting}`",
            str(len(values)),
            _rate(results, setting),
            comparison.mean(setting),
            *_judged(comparison, setting),
            comparison.in_the_paper(setting),
        ]
        for setting, values in comparison.scores.items()
    ]
    return _table(
        [
            "setting",
            "seeds",
            "rate",
            str(measure[0]).replace("bleu", "BLEU"),
            DIFFERENCE,
            "verdict",
            "the paper, BLEU",
        ],
        rows,
    )


def side_by_side(comparisons: dict[str, Comparison]) -> str:
    """Several measures of the same settings. The keys head their columns."""
    rows = [
        [f"`{s}`", *(x for c in comparisons.values() for x in (c.mean(s), *_judged(c, s)))]
        for s in next(iter(comparisons.values())).scores
    ]
    return _table(
        ["setting", *(x for name in comparisons for x in (name, DIFFERENCE, "verdict"))], rows
    )


def fixes() -> str:
    results = load_results("clipping")
    results["settings"] = {s: o for s, o in results["settings"].items() if o["max_distance"] == 1}
    return side_by_side({"accuracy": Comparison(results, "k=1", "accuracy", LENGTH)})


def length() -> str:
    results = load_results("length")
    lengths = tested_lengths(results)
    rows = [
        [
            f"`{setting}`",
            str(len(measured(results, setting, "seed"))),
            _rate(results, setting),
            *(f"{scores(results, setting, 'accuracy', n).mean():.3f}" for n in lengths),
        ]
        for setting in results["settings"]
    ]
    return _table(["setting", "seeds", "rate", *(f"at {n:,}" for n in lengths)], rows)


def schemes() -> str:
    results = load_results("length")
    lengths = tested_lengths(results)
    ends = (lengths[0], lengths[-1])
    return side_by_side({f"at {n:,}": Comparison(results, "shaw", "accuracy", n) for n in ends})


def costs() -> str:
    results = load_results("step_cost")
    parameters, ratios = median_cost(results, "parameters"), median_cost(results, "step_ratio")
    runs, rows = measured(results, "all", "step_ratio"), []
    for setting, ratio in ratios.items():
        each = sorted(run[setting] for run in runs)
        time = f"{ratio:.2f} ({each[0]:.2f} to {each[-1]:.2f})"
        rows.append([f"`{setting}`", f"{parameters[setting]:,.0f}", time])
    table = _table(
        ["setting", "extra parameters", f"time of a step: median (range) of {len(runs)} runs"], rows
    )
    return f"{table}\n\nTimed on one thread of: {measured(results, 'all', 'processor')[0]}."


def scoring() -> str:
    results = load_results("translation")
    names = {"greedy_bleu": "test, greedy", "validation_bleu": "validation, beam"}
    return side_by_side({name: Comparison(results, "shaw", key) for key, name in names.items()})


def pointer() -> str:
    results = load_results("pointer")
    table = side_by_side({f"{r}s": Comparison(results, "shaw", r, "accuracy") for r in ROLE_NAMES})
    shares = [
        f"{scores(results, 'shaw', role, 'right_against_position').mean():.0%} of {role}s"
        for role in ROLE_NAMES
    ]
    return (
        f"{table}\n\n{provenance(results)} For {listed(shares)}, `shaw` is right although its "
        "position term preferred another word."
    )


def carried_over() -> str:
    rows = []
    for study in ("ablation", "clipping", "length", "pointer", "translation"):
        results = load_results(study)
        rows.append(
            [
                f"`{study}`",
                _from_first_release(results, "runs"),
                _from_first_release(results, "tuning"),
            ]
        )
    return _table(["study", "reported runs from 0.1.0", "tuning runs from 0.1.0"], rows)


def headlines() -> str:
    bleu, results = Comparison(load_results("translation"), "shaw", "bleu"), load_results("length")
    names = {"sinusoidal": "sinusoids", "rope": "RoPE", "k=0": "no positions"}
    rivals = "".join(
        f" With {name} it is {bleu.mean(setting)} ({bleu.verdict(setting)})."
        for setting, name in names.items()
        if setting in bleu.differences
    )
    longest = tested_lengths(results)[-1]
    near, far = (Comparison(results, "shaw", "accuracy", n) for n in (LENGTH, longest))
    sinusoids = ""
    if "sinusoidal" in far.scores:
        sinusoids = f", where sinusoids score {far.mean('sinusoidal')}"
    return (
        "- **The paper's experiments, on a laptop.** Translating Multi30k from English to German, "
        f"BLEU is {bleu.mean('shaw')} with Shaw's tables.{rivals} The verdicts compare with Shaw's "
        "tables, by 95% intervals over seeds ([figure](figures/README.md#translation)).\n"
        f"- **Which scheme?** Trained at length {LENGTH}, a character model with Shaw's tables "
        f"scores {near.mean('shaw')} there and {far.mean('shaw')} at length {longest:,}"
        f"{sinusoids}. It is beaten at {LENGTH} by {_winners(near)}, and at {longest:,} by "
        f"{_winners(far)} ([figure](figures/README.md#schemes))."
    )


def _winners(comparison: Comparison) -> str:
    better = [f"`{s}`" for s, d in comparison.differences.items() if d.verdict == "better"]
    return listed(better) if better else "none of the others"


def _judged(comparison: Comparison, setting: str) -> tuple[str, str]:
    """The difference and the verdict, with a dagger if Bonferroni's correction changes that."""
    if setting == comparison.baseline:
        return "", ""
    level = 1 - 0.05 / len(comparison.differences)
    wide = compare(
        comparison.results, setting, comparison.baseline, *comparison.measure, level=level
    )
    mark = "" if wide.verdict == comparison.differences[setting].verdict else " †"
    return comparison.interval(setting), comparison.verdict(setting) + mark


def _rate(results: Record, setting: str) -> str:
    rate = measured(results, setting, "rate")[0]
    tried = [trial["rate"] for trial in results["tuning"] if trial["setting"] == setting]
    return f"{rate:g}" if min(tried) < rate < max(tried) else f"{rate:g} (edge)"


def _from_first_release(results: Record, part: str) -> str:
    releases = [run.get("relpos", results["versions"]["relpos"]) for run in results[part]]
    return f"{releases.count('0.1.0')} of {len(releases)}"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (headings, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(headings), *lines[1:]])


BLOCKS: dict[str, Callable[[], str]] = {
    "ablation": partial(against, "ablation", "shaw", "accuracy", LENGTH),
    "clipping": partial(against, "clipping", "k=16", "accuracy", LENGTH),
    "translation": partial(against, "translation", "shaw", "bleu"),
    "fixes": fixes,
    "length": length,
    "schemes": schemes,
    "costs": costs,
    "scoring": scoring,
    "pointer": pointer,
    "carried-over": carried_over,
    "headlines": headlines,
}
