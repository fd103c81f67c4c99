import pytest
from rich.cells import cell_len

from folkwalk.tables import TextTable, fitted

TITLE = "東京物語 [red]and[/red] " + " ".join(f"word{n}" for n in range(20))
FIGURES = [f"{n}.125" for n in range(12)]


@pytest.mark.parametrize("width", [30, 45, 80, 300])
def test_a_fitted_table_keeps_every_word_and_figure_within_its_width(width):
    header = ["rank", "title", *(f"f{n}" for n in range(12))]
    text = fitted(TextTable(header, [["1", TITLE, *FIGURES]], [1], ["one\x1b reason"]), width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert {*header, *TITLE.split(), *FIGURES, r"one\x1b", "reason"} <= set(text.split())


def test_words_stand_left_and_figures_right():
    table = TextTable(["model", "score"], [["a", "10.5"], ["longer one", "0.5"]])
    assert fitted(table, 80).splitlines() == [
        "model       score",
        "a            10.5",
        "longer one    0.5",
    ]
