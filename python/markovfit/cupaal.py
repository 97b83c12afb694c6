"""CuPAAL's Python binding."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from markovfit.errors import ModelError
from markovfit.kinds import Hmm, MarkovChain
from markovfit.learning import learn
from markovfit.model import Model


@dataclass(frozen=True)
class cupaal_markov_model:
    """A learned model, in flat lists as `cupaal_bw_symbolic` takes them."""

    initial_distribution: list[float]
    transitions: list[float]
    emissions: list[float]


def cupaal_bw_symbolic(
    states: Sequence[str],
    labels: Sequence[str],
    observations: Sequence[Sequence[str]],
    initial_distribution: Sequence[float],
    transitions: Sequence[float],
    emissions: Sequence[float],
    max_iterations: int = 100,
    epsilon: float = 0.01,
    outputPath: str = "",
    resultPath: str = "",
    *,
    engine: str = "symbolic",
) -> cupaal_markov_model:
    """Runs textbook Baum-Welch on decision diagrams; `engine="auto"` gives the same result faster.

    `transitions` has a row for each source state, and `emissions` one for each label. The model is
    written to `outputPath` and a table of the updates to `resultPath`, unless they are empty.
    """
    size = len(states)
    if (len(transitions), len(emissions)) != (size * size, size * len(labels)):
        raise ModelError(
            f"{size} states and {len(labels)} labels need {size * size} transitions "
            f"and {size * len(labels)} emissions"
        )
    matrix, shown = (
        np.reshape(transitions, (size, size)),
        np.reshape(emissions, (len(labels), size)).T,
    )
    start: Model = Hmm(initial_distribution, matrix, shown, labels, state_names=states)
    if np.count_nonzero(shown) == size:
        labelling = [labels[label] for label in shown.argmax(1)]
        start = MarkovChain(
            initial_distribution, matrix, labelling, labels=labels, state_names=states
        )
    fit = learn(
        observations,
        start,
        method="em",
        iterations=max_iterations,
        epsilon=epsilon,
        engine=engine,
        progress=False,
        output=outputPath or None,
        format="cupaal",
        results=resultPath or None,
    )
    arrays = (fit.model.initial, fit.model.transitions, fit.model.emissions.T)
    return cupaal_markov_model(*(array.ravel().tolist() for array in arrays))
