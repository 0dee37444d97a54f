from . import metrics as metrics
from . import plot as plot
from .analysis.audit import audit as audit
from .analysis.compare import compare as compare
from .analysis.equalize import equalize as equalize
from .analysis.ranking import leaderboard as leaderboard
from .analysis.timing import timing as timing
from .analysis.verdicts import verdicts as verdicts
from .calibration.fit import calibrate as calibrate
from .calibration.sample import plan as plan
from .calibration.verification import verify as verify
from .display.explorer import explore as explore
from .display.inspector import inspect as inspect
from .display.tables import latex as latex
from .errors import WaLabError as WaLabError
from .errors import WaLabWarning as WaLabWarning
from .metrics.backend import Backend as Backend
from .metrics.backend import release as release
from .pairs.review import gap_pairs as gap_pairs
from .pairs.review import load_gap_pairs as load_gap_pairs
from .runs.load import load as load
from .scoring.measure import measure as measure
from .scoring.score import score as score
from .scoring.steps import flows as flows
from .scoring.steps import rebuilds as rebuilds

__version__: str
