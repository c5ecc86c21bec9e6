"""The parts of the docs that are made from the recorded results.

To add one, write a function that returns its text, list it in `BLOCKS`, and put
``<!-- generated: NAME -->`` and ``<!-- end -->`` on two lines of a page. In a sentence, generate
only the numbers: `mean` gives them.
"""

import re
from functools import partial

import numpy as np

from relpos.studies.drawing import signed
from relpos.studies.length import LENGTHS
from relpos.studies.puzzles import PUZZLES, ROWS
from relpos.studies.study import load_results, measured
from relpos.studies.verdicts import SOLVED, by_setting, compare, scores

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
        return f"{mean('translation', setting, 'bleu'):.0f}"

    def bits(setting):
        return f"{mean('next', setting, 'bits', 1024):.1f}"

    def far(setting):
        return f"{mean('length', setting, 'accuracy', 1024):.0%}"

    whole, without = (mean("a-v", "shaw", m) for m in ("accuracy", "accuracy_without"))
    claims = {
        "a-v": "**$a^V$ tells the output where it looked.** A model that is asked for a distance "
        f"gets {whole:.0%} of its answers right, but {without:.0%} once $a^V$ is set to zero",
        "next": "**Clipping carries other schemes to longer text too.** Trained on 32 characters "
        f"and tested on 1,024, Shaw's tables need {bits('shaw')} bits a character, and T5's "
        f"buckets, which also clip, {bits('t5')}. RoPE needs {bits('rope')}, but "
        f"{bits('clipped-rope')} if it is trained with clipping",
        "length": "**Shaw's tables are not always the best.** At 1,024 they fill in "
        f"{far('shaw')} of the hidden characters, T5 {far('t5')}, and Transformer-XL "
        f"{far('transformer-xl')}",
        "translation": "**Positions matter in translation, as in the paper.** A small translator "
        f"scores {bleu('shaw')} BLEU with Shaw's tables, and {bleu('k=0')} with no positions",
    }
    return "\n".join(
        f"- {claim} ([figure](figures/README.md#{name}))." for name, claim in claims.items()
    )


def puzzles():
    results = load_results("puzzles")
    near, far = (by_setting(results, "accuracy", n) for n in (16, 256))

    def cell(setting):
        return " / ".join(f"{x[setting].mean():.2f}" for x in (near, far) if setting in x)

    rows = [[f"`{s}`", *(cell(f"{puzzle}: {s}") for puzzle in PUZZLES)] for s in ROWS]
    return table(["scheme", *(f"`{puzzle}`" for puzzle in PUZZLES)], rows)


def value_table():
    results = load_results("a-v")
    whole, without = (scores(results, "shaw", m) for m in ("accuracy", "accuracy_without"))
    read = np.sum(measured(results, "shaw", "nearest_row"), axis=0)
    return (
        f"Of {len(whole)} seeds, {np.sum(whole >= SOLVED)} solve it, and the worst scores "
        f"{whole.min():.2f}. The mean accuracy is {whole.mean():.2f}, and {without.mean():.2f} "
        "with a^V set to zero after training. The row of a^V that is most like the head's output "
        f"is that of the true distance at {np.trace(read) / read.sum():.0%} of the places."
    )


def next_character():
    results = load_results("next")

    def far(setting, way):
        bits, right = (by_setting(results, way + m, 1024) for m in ("bits", "accuracy"))
        return f"{bits[setting].mean():.2f}, {right[setting].mean():.0%}" if setting in bits else ""

    def row(s):
        bits, *verdict = judged(results, s, "shaw", "bits", 32, digits=2)
        near = f"{bits}, {mean('next', s, 'accuracy', 32):.0%}"
        return [f"`{s}`", rate(results, s), near, *verdict, far(s, ""), far(s, "windowed_")]

    headings = ["scheme", "learning rate", "at 32", *JUDGED, "at 1,024", "with the window"]
    clipped = [mean("next", "rope", "clipped_bits", n) for n in (32, 1024)]
    return (
        f"{table(headings, map(row, results['settings']))}\n\n"
        f"Clipped at 8 after training, `rope` needs {clipped[0]:.2f} bits at 32, and "
        f"{clipped[1]:.2f} at 1,024."
    )


def far_keys():
    results = load_results("far-keys")
    rows = [
        [
            f"`{s}`",
            f"{mean('far-keys', s, 'far_weight', 1024):.2f}",
            *judged(results, s, "shaw", "accuracy", 1024),
            *judged(results, s, "shaw", "windowed_accuracy", 1024),
        ]
        for s in results["settings"]
    ]
    headings = ["weight on far keys", "accuracy", *JUDGED, "with far keys hidden", *JUDGED]
    return table(["setting", *headings], rows)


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


def judged(results, setting, baseline, *measure, digits=None):
    """The mean, the difference and the verdict, with a dagger if Bonferroni would change that."""
    difference = compare(results, setting, baseline, *measure)
    digits = digits or (3 if difference.margin < 1 else 2)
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
    "puzzles": puzzles,
    "a-v": value_table,
    "next": next_character,
    "far-keys": far_keys,
    "ablation": partial(beside_the_paper, "ablation", "shaw", "accuracy", "accuracy", 32),
    "clipping": partial(beside_the_paper, "clipping", "k=16", "accuracy", "accuracy", 32),
    "translation": partial(beside_the_paper, "translation", "shaw", "BLEU", "bleu"),
    "length": length,
    "pointer": pointer,
}
