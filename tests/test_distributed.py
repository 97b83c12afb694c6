"""Learning on a cluster of worker processes."""

import os
import signal

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import markovfit as mf
from markovfit.distributed import learn
from test_python import MODELS


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def assert_equal_fits(fit, local):
    assert fit.stopped == local.stopped
    assert_allclose(
        [*fit.history, fit.log_likelihood], [*local.history, local.log_likelihood], rtol=1e-9
    )
    for part in ("initial", "transitions", "emissions", "means", "covariances"):
        if hasattr(local.model, part):
            assert_allclose(getattr(fit.model, part), getattr(local.model, part), rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", MODELS)
def test_a_fit_equals_the_local_one(client, name, tmp_path):
    model = MODELS[name]
    frame = pd.DataFrame(model.simulate(40, 30, seed=2).to_dict())
    if name == "ctmc":
        # Zero gaps make the fit depend on the clock's resolution, which only one partition shows.
        frame["time"] = np.where(frame.trace == 0, frame.time.round(1), frame.time.round())
    parts = [part for _, part in frame.groupby(frame.trace // 4)]
    parts[0].to_csv(tmp_path / "part.csv", index=False)
    parts[:2] = [tmp_path / "part.csv", client.submit(pd.DataFrame, parts[1])]
    options = {"sampling": "jumps", "iterations": 6}
    assert_equal_fits(learn(client, parts, model, **options), mf.learn(frame, model, **options))


def test_errors_name_the_partition(client):
    with pytest.raises(mf.InputError, match='partition 1: trace 2: unknown label "7"'):
        learn(client, [[[0, 1]], [[2], [7]]], MODELS["hmm"])


def test_a_killed_worker_changes_nothing(client):
    traces = np.array(MODELS["hmm"].simulate(80, 50))
    start, killed = (
        mf.Hmm([0.5, 0.5], [[0.6, 0.4], [0.5, 0.5]], [[0.4, 0.3, 0.3], [0.3, 0.3, 0.4]]),
        [],
    )

    def kill_the_busiest(updates, _):
        if updates == 3:
            worker, keys = max(client.has_what().items(), key=lambda own: len(own[1]))
            killed.extend(keys)
            os.kill(client.run(os.getpid)[worker], signal.SIGKILL)

    options = {"iterations": 10, "epsilon": 0}
    fit = learn(client, np.split(traces, 4), start, progress=kill_the_busiest, **options)
    assert killed
    assert_equal_fits(fit, mf.learn(traces, start, **options))
