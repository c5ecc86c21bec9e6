"""One question a file, with the run that answers it and the figure that shows the answer."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from ..plot.explorer import Page
from . import (
    ablation,
    checkpoints,
    clipping,
    diagrams,
    far_keys,
    length,
    next_character,
    pointer,
    puzzles,
    scaling,
    step_cost,
    step_size,
    tables,
    translation,
    value_table,
)
from .comparison import compare_schemes
from .study import Study, load_results, results_file, unusable

__all__ = ["compare_schemes"]


class Entry(NamedTuple):
    """A figure that `relpos figures` can draw."""

    draw: Callable[..., Figure | Page]  # takes the study's results, if there is a study
    study: Study | None = None
    own_question: str = ""  # if it is not the study's
    setting: str = ""  # if it shows only one of the study's
    suffix: str = ""  # if it comes in only one format

    @property
    def question(self) -> str:
        return self.study.question if self.study and not self.own_question else self.own_question

    def figure(self, folder: Path | None = None) -> Figure | Page:
        """Draw it from the results in `folder`, or else from those that come with relpos."""
        if self.study is None:
            return self.draw()
        results = load_results(self.study.name, folder)
        try:
            return self.draw(results)
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            if (path := results_file(self.study.name, folder)).parent != folder:
                raise
            why = f"lacks {error}" if isinstance(error, KeyError) else f"cannot be drawn ({error})"
            raise unusable(why, path) from error


FIGURES = {
    "edges": Entry(diagrams.edges, None, "Which table row does each pair of words use?"),
    "index": Entry(diagrams.index, None, "What does the index matrix look like?"),
    "layer": Entry(diagrams.layer, None, "Where do the tables enter a layer?"),
    "graph": Entry(diagrams.graph, None, "In what order does the backward pass go?"),
    "decomposition": Entry(tables.decomposition, tables.STUDY, "What is a score made of?"),
    "tables": Entry(tables.figure, tables.STUDY),
    "attention": Entry(tables.attention, tables.STUDY, "Where do trained heads look?"),
    "explore": Entry(tables.explorer, tables.STUDY, "Which pairs share a row?", suffix="html"),
    "step-size": Entry(step_size.figure, step_size.STUDY),
    "scaling": Entry(scaling.figure, scaling.STUDY),
    "ablation": Entry(ablation.figure, ablation.STUDY),
    "clipping": Entry(clipping.figure, clipping.STUDY),
    "length": Entry(length.figure, length.STUDY),
    "schemes": Entry(length.schemes, length.STUDY, "Where do the schemes differ?"),
    "puzzles": Entry(puzzles.figure, puzzles.STUDY),
    "a-v": Entry(value_table.figure, value_table.STUDY),
    "next": Entry(next_character.figure, next_character.STUDY),
    "far-keys": Entry(far_keys.figure, far_keys.STUDY),
    "step-cost": Entry(step_cost.figure, step_cost.STUDY),
    "pointer": Entry(pointer.figure, pointer.STUDY),
    "pointer-sentences": Entry(pointer.sentences, pointer.STUDY, "Can content overrule position?"),
    "translation": Entry(translation.figure, translation.STUDY),
    "translator": Entry(translation.tables, translation.STUDY, "What does its a^K do?", "shaw"),
    "piper": Entry(checkpoints.piper, checkpoints.STUDY, setting="piper"),
    "w2v-bert": Entry(checkpoints.w2v_bert, checkpoints.STUDY, setting="w2v-bert"),
    "t5": Entry(checkpoints.t5, checkpoints.STUDY, setting="t5"),
}
