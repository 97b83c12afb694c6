"""How soon a fit gets how far: acceleration against textbook EM, and the search against
hmmlearn."""

import logging
import time
from functools import partial

import numpy as np
from hmmlearn import hmm

import markovfit as mf
from harness import Setting, Table, require_equal, timed
from problems import Problem, real, simulated

# Fits whose log-likelihoods are this close have found the same optimum.
SAME = 0.1
RESTARTS = 10


def acceleration(setting: Setting) -> None:
    rng = np.random.default_rng(setting.seed)
    problems = [*simulated(rng, 54), *real(setting)]
    columns = ("Problem", "States", "EM's updates", "Ours", "To reach EM", "To the end", "Gain")
    table = Table("The default method, in shares of textbook EM's time from one start", *columns)
    rows = []
    for problem in problems:
        traces = mf.read_traces(problem.traces, kind=problem.kind)
        learn = partial(mf.learn, traces, problem.random_start(rng), threads=1, progress=False)
        (textbook, em), (whole, ours) = timed(partial(learn, method="em"), 3), timed(learn, 3)
        logs = np.append(ours.history, ours.log_likelihood)
        enough = np.flatnonzero(logs >= em.log_likelihood - 1e-6)
        reach = timed(partial(learn, iterations=enough[0]), 3)[0] if len(enough) else np.inf
        rows.append((reach / textbook, whole / textbook, ours.log_likelihood - em.log_likelihood))
        table.row(problem.name, problem.states, em.iterations, ours.iterations, *rows[-1])
    reaches, wholes, gains = np.array(rows).T
    print(
        f"\nMedians: {np.median(reaches):.2f} to reach EM and {np.median(wholes):.2f} to the end. "
        f"Of {len(rows)} fits, {(gains < -SAME).sum()} end lower and {(gains > SAME).sum()} higher."
    )


def hmmlearn_fit(problem: Problem, seed: int) -> float:
    """The log-likelihood of one converged fit from hmmlearn's own start."""
    family = {"hmm": hmm.CategoricalHMM, "gaussian": hmm.GaussianHMM, "poisson": hmm.PoissonHMM}
    limits = {"n_iter": 10_000, "tol": 0.01, "implementation": "scaling"}
    model = family[problem.kind](problem.states, random_state=seed, **limits)
    rows, lengths = np.concatenate(problem.traces), list(map(len, problem.traces))
    rows = rows.reshape(len(rows), -1)
    rows = rows.astype(int) if problem.kind == "poisson" else rows
    try:
        log_likelihood = float(model.fit(rows, lengths).score(rows, lengths))
    except ValueError:  # It underflowed, or lost a state.
        return -np.inf
    if problem.kind == "hmm":
        same = mf.Hmm(model.startprob_, model.transmat_, model.emissionprob_)
        require_equal([same.score(problem.traces).sum()], [log_likelihood])
    return log_likelihood


def search(setting: Setting) -> None:
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    problems = [*simulated(np.random.default_rng(setting.seed), 15), *real(setting)]
    columns = ("Problem", "States", "markovfit", "hmmlearn", "Speed-up", "Gain")
    table = Table(f"Seconds with no start, against the best of {RESTARTS} hmmlearn fits", *columns)
    rows = []
    for problem in problems:
        begun = time.perf_counter()
        best = max(hmmlearn_fit(problem, seed) for seed in range(RESTARTS))
        theirs = time.perf_counter() - begun
        learn = partial(mf.learn, kind=problem.kind, states=problem.states, progress=False)
        ours, fit = timed(partial(learn, problem.traces, threads=1), 3)
        rows.append((theirs / ours, fit.log_likelihood - best))
        table.row(problem.name, problem.states, ours, theirs, *rows[-1])
    ratios, gains = np.array(rows).T
    print(
        f"\nOf {len(rows)} fits, {(gains < -SAME).sum()} end lower and "
        f"{(gains > SAME).sum()} higher. "
        f"The median speed-up is {np.median(ratios):.0f}, and {(ratios < 20).sum()} are below 20."
    )
