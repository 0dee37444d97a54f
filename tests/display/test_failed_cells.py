import pytest

from wa_lab.display.failed_cells import names_left_unset

CELL = """kept = 1
run = load(runs)
run = run.select(models)
if run:
    board, top = rank(run)
def helper():
    local = 1
squares = [each * each for each in board]
"""


@pytest.mark.parametrize(
    ("line", "names"), [(2, {"run", "board", "top", "squares"}), (3, {"board", "top", "squares"}), (8, {"squares"})]
)
def test_only_what_the_cell_did_not_get_to_set_is_forgotten(line, names):
    assert names_left_unset(CELL, line) == names
