"""The parts of the docs that are made from the recorded results.

To add one, write a function that returns its text, list it in `BLOCKS`, and put
``<!-- generated: NAME -->`` and ``<!-- end -->`` on two lines of a page. In a sentence, generate
only the numbers: `mean` gives them.
"""

import re
from functools import partial

from relpos.studies.drawing import signed
from relpos.studies.length import LENGTHS
from relpos.studies.study import load_results, measured
from relpos.studies.verdicts import compare, scores

BLOCK = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
JUDGED = ["difference (95% interval)", "verdict"]

# BLEU of the base model on WMT 2014 English to German, from Shaw, Uszkoreit and Vaswani (2018),
# under our names for the settings. The first of each table has both tables and k = 16.
PAPER = {
    1: {"shaw": 26.8, "sinusoidal": 26.5},
    2: {"k=16": 25.8, "k=0": 12.5, "k=1": 25.5, "k=2": 25.8, "k=4": 25.9},
    3: {"shaw": 25.8, "key-only": 25.8, "value-only": 25.3, "none": 12.5},
}


def refreshed(page):
    """`page`, with each generated block renewed."""
    return BLOCK.sub(lambda block: f"{block[1]}\n{BLOCKS[block[2]]()}\n\n{block[3]}", page)


def mean(study, setting, *measure):
    """The mean over seeds, as in ``mean("length", "shaw", "accuracy", 32)``."""
    return scores(load_results(study), setting, *measure).mean()


def headlines():
    def bleu(setting):
        return f"{mean('translation', setting, 'bleu'):.1f}"

    def accuracy(setting, length):
        return f"{mean('length', setting, 'accuracy', length):.3f}"

    return (
        "- **The paper's experiments, on a laptop.** Translating Multi30k from English to German, "
        f"BLEU is {bleu('shaw')} with Shaw's tables. With sinusoids it is {bleu('sinusoidal')} "
        f"(inconclusive). With RoPE it is {bleu('rope')} (inconclusive). With no positions it is "
        f"{bleu('k=0')} (worse). The verdicts compare with Shaw's tables, by 95% intervals over "
        "seeds ([figure](figures/README.md#translation)).\n"
        "- **Which scheme?** Trained at length 32, a character model with Shaw's tables scores "
        f"{accuracy('shaw', 32)} there and {accuracy('shaw', 1024)} at length 1,024, where "
        f"sinusoids score {accuracy('sinusoidal', 1024)}. It is beaten at 32 by `t5`, "
        "`t5, reach 16` and `transformer-xl`, and at 1,024 by `key-only` and `transformer-xl` "
        "([figure](figures/README.md#schemes))."
    )


def beside_the_paper(study, baseline, heading, *measure):
    """Each setting's mean, and how it differs from the baseline's, here and in the paper."""
    results = load_results(study)
    rows = [
        [f"`{s}`", rate(results, s), *judged(results, s, baseline, *measure), in_the_paper(s)]
        for s in results["settings"]
    ]
    return table(["setting", "learning rate", heading, *JUDGED, "the paper, BLEU"], rows)


def length():
    results, ends = load_results("length"), (LENGTHS[0], LENGTHS[-1])
    rows = [
        [
            f"`{s}`",
            rate(results, s),
            *(x for n in ends for x in judged(results, s, "shaw", "accuracy", n)),
        ]
        for s in results["settings"]
    ]
    return table(
        ["setting", "learning rate", *(x for n in ends for x in (f"at {n:,}", *JUDGED))], rows
    )


def pointer():
    results, roles = load_results("pointer"), ("subject", "object")
    rows = [
        [f"`{s}`", *(x for role in roles for x in judged(results, s, "shaw", role, "accuracy"))]
        for s in results["settings"]
    ]
    subjects, objects = (mean("pointer", "shaw", r, "right_against_position") for r in roles)
    return (
        f"{table(['setting', 'subjects', *JUDGED, 'objects', *JUDGED], rows)}\n\n"
        f"For {subjects:.0%} of subjects and {objects:.0%} of objects, `shaw` is right although "
        "its position term preferred another word."
    )


def judged(results, setting, baseline, *measure):
    """The mean, the difference and the verdict, with a dagger if Bonferroni would change that."""
    difference = compare(results, setting, baseline, *measure)
    digits = 3 if difference.margin < 1 else 2
    score = f"{scores(results, setting, *measure).mean():.{digits}f}"
    if setting == baseline:
        return score, "", ""
    level = 1 - 0.05 / (len(results["settings"]) - 1)
    strict = compare(results, setting, baseline, *measure, level=level)
    middle, low, high = (signed(number, digits) for number in difference[:3])
    mark = "" if strict.verdict == difference.verdict else " †"
    return score, f"{middle} ({low} to {high})", difference.verdict + mark


def in_the_paper(setting):
    for number, bleu in PAPER.items():
        baseline, *others = bleu
        if setting in others:
            return f"{signed(bleu[setting] - bleu[baseline], 1)} (Table {number})"
    return ""


def rate(results, setting):
    return f"{measured(results, setting, 'rate')[0]:g}"


def table(headings, rows):
    lines = [f"| {' | '.join(cells)} |" for cells in (headings, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(headings), *lines[1:]])


BLOCKS = {
    "headlines": headlines,
    "ablation": partial(beside_the_paper, "ablation", "shaw", "accuracy", "accuracy", 32),
    "clipping": partial(beside_the_paper, "clipping", "k=16", "accuracy", "accuracy", 32),
    "translation": partial(beside_the_paper, "translation", "shaw", "BLEU", "bleu"),
    "length": length,
    "pointer": pointer,
}
