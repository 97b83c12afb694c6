"""Updates, paths and posteriors against hmmlearn with its priors off."""

import json

import numpy as np
import pytest
from hmmlearn import hmm

from conftest import command

STATES, DIMENSIONS, LENGTHS = 5, 3, [300, 1, 40, 900]
FREE = {"n_components": STATES, "n_iter": 1, "init_params": "", "implementation": "log"}
NO_PRIORS = {"covars_prior": 0, "covars_weight": 0, "min_covar": 0}


def peer_and_fields(kind, rng):
    """hmmlearn's model, and a function that gives its emissions as our JSON has them."""
    if kind == "poisson":
        peer = hmm.PoissonHMM(**FREE)
        peer.lambdas_ = rng.uniform(0.5, 20, (STATES, DIMENSIONS))
        return peer, lambda: {"means": peer.lambdas_}
    peer = hmm.GaussianHMM(covariance_type=kind, **FREE, **NO_PRIORS)
    peer.means_ = rng.normal(size=(STATES, DIMENSIONS))
    peer.n_features = DIMENSIONS
    if kind == "diag":
        peer.covars_ = rng.uniform(0.5, 2, (STATES, DIMENSIONS))
        return peer, lambda: {"means": peer.means_, "variances": peer.covars_.diagonal(0, 1, 2)}
    factors = rng.normal(size=(STATES, DIMENSIONS, 6))
    peer.covars_ = factors @ factors.swapaxes(1, 2) / 6
    return peer, lambda: {"means": peer.means_, "covariances": peer.covars_.reshape(STATES, -1)}


@pytest.mark.parametrize("engine", ["explicit", "hybrid", "symbolic"])
@pytest.mark.parametrize("kind", ["diag", "full", "poisson"])
def test_we_equal_hmmlearn(tmp_path, kind, engine):
    rng = np.random.default_rng(1)
    peer, emissions = peer_and_fields(kind, rng)
    peer.startprob_ = rng.dirichlet(np.ones(STATES))
    peer.transmat_ = rng.dirichlet(np.ones(STATES), STATES)
    rows = peer.sample(sum(LENGTHS), random_state=1)[0]

    def numbers():
        fields = {"initial": peer.startprob_, "transitions": peer.transmat_, **emissions()}
        return {key: value.tolist() for key, value in fields.items()}

    start, traces, learned = tmp_path / "start.json", tmp_path / "t.csv", tmp_path / "out.json"
    header = {"format": "markovfit", "version": 1, "states": STATES, "labels": list("xyz")}
    start.write_text(
        json.dumps({**header, "kind": "poisson" if kind == "poisson" else "gaussian", **numbers()})
    )
    table = np.column_stack([np.repeat(range(len(LENGTHS)), LENGTHS), rows])
    np.savetxt(traces, table, delimiter=",", header="trace,x,y,z", comments="")

    decoded = command("decode", start, traces, "--probabilities", "smoothed", "--engine", engine)
    log_probability, path = peer.decode(rows, LENGTHS)
    assert sum(decoded["paths"], []) == path.tolist()
    assert sum(decoded["log_probabilities"]) == pytest.approx(log_probability, rel=1e-10)
    posteriors = np.concatenate(decoded["probabilities"])
    np.testing.assert_allclose(posteriors, peer.predict_proba(rows, LENGTHS), atol=1e-10)

    fit = command("learn", traces, "-m", start, "-i", 1, "--engine", engine, "-o", learned)
    assert fit["history"][0] == pytest.approx(peer.score(rows, LENGTHS), rel=1e-10)
    peer.fit(rows, LENGTHS)
    ours = json.loads(learned.read_text())
    for key, expected in numbers().items():
        np.testing.assert_allclose(ours[key], expected, rtol=1e-8, atol=1e-11, err_msg=key)
