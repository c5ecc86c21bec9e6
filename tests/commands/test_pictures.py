import warnings

import matplotlib.pyplot as plt
import pytest

from relpos.commands.pictures import save_figure


def test_missing_glyphs_make_one_warning(tmp_path):
    figure = plt.figure()
    figure.suptitle("猫が座った बिल्ली", family="DejaVu Sans")
    with pytest.warns(UserWarning, match="the font lacks some characters") as caught:
        save_figure(figure, tmp_path / "figure.png")
    assert len(caught) == 1


def test_other_warnings_keep_their_words_and_their_category(tmp_path):
    figure = plt.figure()
    message = "support for this font option will end"
    figure.canvas.mpl_connect(
        "draw_event", lambda _: warnings.warn(message, DeprecationWarning, stacklevel=1)
    )
    with pytest.warns(DeprecationWarning, match=message):
        save_figure(figure, tmp_path / "figure.png")
