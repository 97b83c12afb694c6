"""Each peer's calls for an update, a score and a decoding of an HMM."""

import os
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from hmmlearn import hmm

import baselines
from baselines import Array, Hmm

Calls = dict[str, Callable[[], Any]]


def numpy_calls(model: Hmm, block: Array) -> Calls:
    return {
        "update": partial(baselines.numpy_update, model, block),
        "score": partial(baselines.numpy_score, model, block),
    }


def numba_calls(model: Hmm, block: Array) -> Calls:
    return {
        "update": partial(baselines.numba_update, model, block),
        "score": partial(baselines.numba_score, model, block),
        "decode": partial(baselines.numba_decode, model, block),
    }


def hmmlearn_calls(model: Hmm, traces: list[Array]) -> Calls:
    rows, lengths = np.concatenate(traces), list(map(len, traces))
    rows = rows.reshape(len(rows), -1)

    def made() -> Any:
        options = {"n_iter": 1, "init_params": "", "implementation": "scaling"}
        if model.emissions is None:
            own = hmm.GaussianHMM(len(model.initial), covars_prior=0, **options)
            own.means_, own.covars_ = model.means, model.variances
        else:
            labels = model.emissions.shape[1]
            own = hmm.CategoricalHMM(len(model.initial), n_features=labels, **options)
            own.emissionprob_ = model.emissions
        own.startprob_, own.transmat_ = model.initial, model.transitions
        return own

    def update() -> Hmm:
        own = made().fit(rows, lengths)
        return Hmm(own.startprob_, own.transmat_)

    return {
        "update": update,
        "score": lambda: made().score(rows, lengths),
        "decode": lambda: made().decode(rows, lengths)[1],
    }


@cache
def jax_on_one_core() -> Any:
    """JAX has no setting for its threads, but they stay on the core that they started on."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    import jax

    jax.jit(lambda x: x @ x)(jax.numpy.ones((256, 256))).block_until_ready()
    os.sched_setaffinity(0, cores)
    return jax


def dynamax_calls(model: Hmm, block: Array) -> Calls:
    """Its low-level calls, compiled, in single precision."""
    jax = jax_on_one_core()
    from dynamax.hidden_markov_model import inference

    xp = jax.numpy
    chain, data = (xp.asarray(model.initial), xp.asarray(model.transitions)), xp.asarray(block)

    def logs(trace: Array) -> Array:
        if model.emissions is not None:
            return xp.log(xp.asarray(model.emissions.T))[trace]
        squares = (trace[:, None] - model.means) ** 2 / model.variances
        return -0.5 * (squares + xp.log(2 * np.pi * model.variances)).sum(-1)

    def counts(trace: Array) -> tuple[Array, Array]:
        posterior = inference.hmm_smoother(*chain, logs(trace))
        if model.emissions is not None:
            features = jax.nn.one_hot(trace, model.emissions.shape[1])
        else:
            features = xp.hstack([trace, trace * trace])
        return posterior.trans_probs, posterior.smoothed_probs.T @ features

    def compiled(of_trace: Callable[[Array], Any], finish: Callable[[Any], Any]) -> Any:
        function = jax.jit(jax.vmap(of_trace))
        return lambda: finish(jax.block_until_ready(function(data)))

    def maximise(found: tuple[Array, Array]) -> Hmm:
        pairs = np.asarray(found[0]).sum(0)
        return Hmm(None, pairs / pairs.sum(1, keepdims=True))

    return {
        "update": compiled(counts, maximise),
        "score": compiled(
            lambda trace: inference.hmm_filter(*chain, logs(trace)).marginal_loglik,
            lambda found: np.asarray(found, float).sum(),
        ),
        "decode": compiled(
            lambda trace: inference.hmm_posterior_mode(*chain, logs(trace)), np.asarray
        ),
    }
