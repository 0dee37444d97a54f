from itertools import permutations

from hypothesis import given
from hypothesis import strategies as st

from wa_lab.pairs.contenders import Contender
from wa_lab.pairs.manifest import PairObjection
from wa_lab.pairs.matchups import Matchups

BLANK = Contender(*[None] * len(Contender._fields))
#: Each objection, and which other pairs (high, low) stay open once it is raised against the pair (a, b).
OBJECTIONS = [
    (PairObjection(kind="same_file"), lambda high, low, a, b: (high, low) != (a, b)),
    (PairObjection(kind="still", side="high"), lambda high, low, a, b: high != a),
    (PairObjection(kind="unreadable", side="high"), lambda high, low, a, b: a not in (high, low)),
    (PairObjection(kind="other_start", side="low"), lambda high, low, a, b: b not in (high, low)),
]


@given(st.lists(st.integers(0, 5), max_size=6), st.lists(st.sampled_from(OBJECTIONS), max_size=10))
def test_the_widest_open_pair_is_that_of_a_full_list(scores, objections):
    videos = [BLANK._replace(model=f"m{i}", score=score) for i, score in enumerate(scores)]
    listed = list(permutations(videos, 2))
    matchups = Matchups(videos)
    for objection, stays_open in objections:
        widest = matchups.widest()
        if not listed:
            assert widest is None
            break
        assert widest in listed
        assert widest.gap == max(high.score - low.score for high, low in listed)
        matchups.rule_out(widest, [objection])
        listed = [pair for pair in listed if stays_open(*pair, *widest)]
