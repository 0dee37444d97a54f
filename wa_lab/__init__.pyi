from . import plot as plot
from .calibration.api import calibrate as calibrate
from .calibration.api import plan as plan
from .calibration.verify.api import verify as verify
from .errors import WaLabError as WaLabError
from .errors import WaLabWarning as WaLabWarning
from .inspection.api import explore as explore
from .inspection.api import inspect as inspect
from .inspection.api import timing as timing
from .metrics.backends import Backend as Backend
from .metrics.backends.backend import release as release
from .pairs.api import gap_pairs as gap_pairs
from .pairs.api import load_gap_pairs as load_gap_pairs
from .ranking.api import compare as compare
from .ranking.api import latex as latex
from .ranking.api import leaderboard as leaderboard
from .ranking.api import verdicts as verdicts
from .ranking.audit.api import audit as audit
from .ranking.equalize.api import equalize as equalize
from .runs.load import load as load
from .scoring.measure import measure as measure
from .scoring.score import score as score

__version__: str
