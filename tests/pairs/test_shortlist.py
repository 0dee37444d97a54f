import json

import pytest

import wa_lab as wa
from wa_lab.pairs.manifest import FILE_NAME
from wa_lab.pairs.shortlist import failed_gates, rank_score


def test_the_real_manifests_rank_scores(shared):
    path = shared / "worldatlas/samples/real" / FILE_NAME
    examples = json.loads(path.read_text())["examples"]
    for example in examples:
        arguments = example["high"]["normalized"], example["low"]["normalized"], example["distribution"]
        assert rank_score(*arguments) == pytest.approx(example["rank_score"], abs=1e-8)
        assert failed_gates(*arguments) == []
    assert wa.load_gap_pairs(path).table.review.tolist() == ["accepted"] * 4


def test_the_rule_by_hand():
    q = {"q10": 0.1, "q20": 0.2, "q35": 0.35, "q65": 0.65, "q80": 0.8, "q90": 0.9}
    assert rank_score(0.8, 0.2, q) == pytest.approx(0.75)
    assert rank_score(1, 0, q) == pytest.approx(1.25 - 0.175 - 0.7)
    assert [len(failed_gates(*pair, q)) for pair in ((0.9, 0.35), (0.64, 0), (0.7, 0.35), (0.5, 0.4))] == [0, 1, 1, 3]
    gates = failed_gates(0.5, 0.4, q)
    assert [gate.kind for gate in gates] == ["high_too_low", "low_too_high", "narrow_gap"]
    assert [gate.value for gate in gates] == pytest.approx([0.5, 0.4, 0.1])
    assert [gate.limit for gate in gates] == pytest.approx([0.65, 0.35, 0.36])
