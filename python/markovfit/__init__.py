"""Learn Markov models from traces.

>>> import markovfit as mf
>>> fit = mf.learn([["sun", "sun", "rain"], ["rain", "sun", "sun"]], states=2)
>>> fit.model.transitions.round(2).tolist()
[[0.67, 0.33], [1.0, 0.0]]

`markovfit.jajapy` has Jajapy's API, `markovfit.cupaal` CuPAAL's, and `markovfit.distributed` learns
on Dask.
"""

from markovfit._native import VERSION
from markovfit.counts import Counts, expected_counts, learn_from_counts, update
from markovfit.errors import (
    Error,
    FileError,
    FitError,
    InputError,
    MissingFileError,
    ModelError,
    TooLargeError,
)
from markovfit.estimation import Estimate, Parameter, estimate
from markovfit.inference import Comparison, Filter, Observed, Prediction
from markovfit.kinds import Ctmc, GaussianHmm, Hmm, MarkovChain, Mdp, PoissonHmm
from markovfit.learning import Fit, SizeTried, System, learn, learn_actively
from markovfit.model import Model, from_stormpy, load, parse
from markovfit.report import Picture, Report
from markovfit.traces import Traces, read_traces

__version__ = VERSION
__all__ = [
    "Comparison",
    "Counts",
    "Ctmc",
    "Error",
    "Estimate",
    "FileError",
    "Filter",
    "Fit",
    "FitError",
    "GaussianHmm",
    "Hmm",
    "InputError",
    "MarkovChain",
    "Mdp",
    "MissingFileError",
    "Model",
    "ModelError",
    "Observed",
    "Parameter",
    "Picture",
    "PoissonHmm",
    "Prediction",
    "Report",
    "SizeTried",
    "System",
    "TooLargeError",
    "Traces",
    "estimate",
    "expected_counts",
    "from_stormpy",
    "learn",
    "learn_actively",
    "learn_from_counts",
    "load",
    "parse",
    "read_traces",
    "update",
]
