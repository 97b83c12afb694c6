"""The native API."""

import copy
import itertools
import os
import pickle
import signal
import subprocess
import sys
import threading
import warnings
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest
import stormpy
from numpy.testing import assert_allclose
from scipy import sparse

import markovfit as mf
from conftest import ROOT, command
from markovfit.cupaal import cupaal_bw_symbolic

INITIAL, MOVES = [0.6, 0.4], [[0.9, 0.1], [0.3, 0.7]]
EMISSIONS = [[0.7, 0.2, 0.1], [0.1, 0.1, 0.8]]
MODELS = {
    "mc": mf.MarkovChain(INITIAL, MOVES, ["up", "down"]),
    "hmm": mf.Hmm(INITIAL, MOVES, EMISSIONS),
    "gaussian": mf.GaussianHmm(INITIAL, MOVES, [[0, 1], [4, 2]], [[1, 2], [1, 0.5]]),
    "full": mf.GaussianHmm(
        INITIAL, MOVES, [[0, 1], [4, 2]], covariances=[[[1, 0.5], [0.5, 1]]] * 2
    ),
    "poisson": mf.PoissonHmm(INITIAL, MOVES, [1, 9]),
    "mdp": mf.Mdp(INITIAL, [MOVES, MOVES[::-1]], ["up", "down"], ["stay", "go"]),
    "ctmc": mf.Ctmc(INITIAL, [[-2, 2], [0.5, -0.5]], ["up", "down"], time_unit="hours"),
}
HMM, COIN = (
    MODELS["hmm"],
    """dtmc const double p; const int N; module coin n : [0..N];
    [] n<N -> p : (n'=n+1) + 1-p : true; [] n=N -> (n'=0); endmodule label "top" = n=N;""",
)


def test_inference_equals_path_enumeration():
    trace, moves, emissions = [0, 2, 2, 1, 0], np.array(MOVES), np.array(EMISSIONS)
    paths = np.array(list(itertools.product([0, 1], repeat=5)))
    weights = (
        np.take(INITIAL, paths[:, 0])
        * moves[paths[:, :-1], paths[:, 1:]].prod(1)
        * emissions[paths, trace].prod(1)
    )
    assert_allclose(HMM.score([trace]), np.log([weights.sum()]))
    assert HMM.decode([trace])[0].tolist() == paths[weights.argmax()].tolist()
    assert_allclose(HMM.viterbi([trace])[1], np.log([weights.max()]))
    smoothed = weights @ paths / weights.sum()
    assert_allclose(HMM.smooth([trace])[0][:, 1], smoothed)
    online = mf.Filter(HMM)
    assert_allclose(HMM.filter([trace])[0], [online.observe(label) for label in trace])
    after = np.array([1 - smoothed[-1], smoothed[-1]]) @ moves
    assert_allclose(list(HMM.predict([trace])[0].labels.values()), after @ emissions)


def test_every_form_of_traces_gives_the_same_fit():
    array = np.array(HMM.simulate(30, 12, seed=1))
    table = {"trace": np.repeat(np.arange(30), 12), "label": array.ravel()}
    np.savetxt("t.txt", array, fmt="%d")
    forms = [
        array.tolist(),
        array.astype(np.uint8),
        np.asfortranarray(array),
        list(array),
        array.astype(str),
        array.astype(float),
        (list(map(str, row)) for row in array),
        "t.txt",
        Path("t.txt"),
        pd.DataFrame(table),
        pl.DataFrame(table),
        pl.DataFrame(table).lazy(),
        pd.DataFrame(table).astype("category"),
        pd.DataFrame(table).set_index("trace"),
        pd.DataFrame(table).groupby("trace").label.agg(list),
        pl.DataFrame(table).cast(pl.String),
        mf.Traces(array.reshape(-1, 1), lengths=[12] * 30),
        pickle.loads(pickle.dumps(mf.Traces(array))),
    ]
    options = {"method": "em", "iterations": 3, "epsilon": 0}
    expected = mf.learn(array, HMM, **options)
    for form in forms:
        assert_allclose(
            mf.learn(form, HMM, **options).model.emissions, expected.model.emissions, rtol=1e-12
        )
    HMM.save("start.json")
    printed = command("learn", "t.txt", "-m", "start.json", "--method", "em", "-i", 3, "-e", 0)
    assert (printed["history"], printed["stopped"]) == (expected.history, expected.stopped)


def test_arrays_that_are_not_aligned_are_read_as_they_are():
    records = np.zeros(4, [("flag", "i1"), ("label", "i8"), ("x", "f8")])
    records["label"], records["x"] = [0, 1, 2, 1], [0.5, 1.5, 2.5, 3.5]
    assert not records["x"].flags.aligned
    assert MODELS["hmm"].score(records["label"]) == MODELS["hmm"].score([0, 1, 2, 1])
    model = mf.GaussianHmm([1], [[1]], records["x"][:1], [1])
    assert model.score(records["x"]) == model.score([0.5, 1.5, 2.5, 3.5])
    frame = pd.DataFrame({"label": records["label"], "time": records["x"]}, copy=False)
    assert list(mf.read_traces(frame).to_dict()["time"]) == [0.5, 1.5, 2.5, 3.5]


def test_whole_numbers_are_labels_in_ascending_order():
    for traces in ([[10, 2, 2, 0]], np.array([[10, 2, 2, 0]]), np.array([10, 2, 2, 0])):
        model = mf.learn(traces, kind="hmm", states=1).model
        assert (model.labels, model.emissions.tolist()) == (["0", "2", "10"], [[0.25, 0.5, 0.25]])


def test_frames_with_dates_equal_their_file():
    frame = pd.DataFrame(
        {
            "case:concept:name": ["b", "a", "b", "a", "a"],
            "concept:name": ["open", "close", "close", "open", "work"],
            "time:timestamp": pd.to_datetime(
                ["2024-03-30", "2024-04-03", "2024-04-01", "2024-03-29", "2024-03-29"], utc=True
            ).tz_convert("Europe/Paris"),
        }
    )
    frame.to_csv("log.csv", index=False)
    columns = {name: frame[name].tolist() for name in frame}
    for source in ("log.csv", frame, frame.astype(str), pl.DataFrame(columns)):
        traces = mf.read_traces(source, time_unit="days")
        assert list(traces) == [["open", "close"], ["open", "work", "close"]]
        assert_allclose(np.concatenate(traces.times), [0, 2, 0, 0, 5])
        assert mf.learn(source, states=3, time_unit="days").model.time_unit == "days"


@pytest.mark.parametrize("name", MODELS)
def test_each_kind_simulates_learns_pickles_and_draws(name):
    model = MODELS[name]
    traces = model.simulate(200, 200, seed=3)
    fit = mf.learn(traces, model)
    assert type(fit.model) is type(model) and fit.stopped == "converged"
    assert_allclose(fit.model.transitions, model.transitions, rtol=0.15)
    assert_allclose(fit.model.score(traces).sum(), fit.log_likelihood)
    assert_allclose(
        model.score(pd.DataFrame(traces.to_dict()), sampling="jumps"), model.score(traces)
    )
    assert pickle.loads(pickle.dumps(fit)) == fit and copy.deepcopy(model) == model != fit.model
    fit.model.save("m.json")
    assert mf.load("m.json") == fit.model
    assert ElementTree.fromstring(model._repr_svg_()).tag.endswith("svg")
    assert {"model", "waiting", "convergence"} <= fit.report().pictures.keys()
    assert len(model.predict(traces)) == len(model.decode(traces)) == 200


def test_arguments_and_models_are_never_modified():
    moves, traces = np.array([[0.49999, 0.5], [0.5, 0.5]]), [[0, 1, 2], [2, 2]]
    start = mf.Hmm(INITIAL, moves, EMISSIONS)
    before = copy.deepcopy(start)
    mf.learn(traces, start)
    assert (moves[0, 0], traces, start) == (0.49999, [[0, 1, 2], [2, 2]], before)
    with pytest.raises(ValueError, match="read-only"):
        start.transitions[0, 0] = 1


def test_scoring_again_does_not_depend_on_the_traces_before():
    model = mf.Ctmc([1, 0, 0], [[0, 1, 2], [3, 0, 1], [1, 1, 0]], "aab")
    forms = [
        [list("aab")],
        mf.Traces([list("aba")], times=[[0, 1, 3]], sampling="jumps"),
        [["a", None, "b"]],
    ]
    for traces in forms * 2:
        assert model.score(traces).tolist() == copy.deepcopy(model).score(traces).tolist()


def test_sparse_matrices_need_no_dense_copy():
    size = 200_000
    ring = sparse.csr_array((np.ones(size), (np.arange(size) + 1) % size, np.arange(size + 1)))
    model = mf.MarkovChain(np.arange(size) == 0, ring, np.arange(size) % 2)
    assert model.score([[0, 1, 0]]).tolist() == [0] and len(model.entries[0]) == size
    with pytest.raises(mf.TooLargeError, match="320.0 GB"):
        _ = model.transitions


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: mf.load("absent.json"), FileNotFoundError, "absent.json"),
        (lambda: mf.Hmm(INITIAL, [[1, 1], [0, 1]], EMISSIONS), mf.ModelError, "state 0 sum to 2"),
        (lambda: mf.Hmm(INITIAL, MOVES, [0.5, 0.5]), mf.ModelError, "axes"),
        (
            lambda: MODELS["mc"].score([["up"], ["up", "dwon"]]),
            mf.InputError,
            'trace 2.*did you mean "down"',
        ),
        (lambda: mf.learn([[0, 1], []], HMM), mf.InputError, "trace 2: this trace is empty"),
        (lambda: mf.learn([], HMM), mf.InputError, "no traces"),
        (lambda: mf.learn([[0]], HMM, iteration=3), TypeError, "did you mean 'iterations'"),
        (lambda: mf.learn([[0]], HMM, iterations=-1), mf.InputError, "iterations cannot be -1"),
        (lambda: mf.learn([[0]], kind="hm"), mf.InputError, 'did you mean "hmm"'),
        (lambda: mf.learn([[0.5, 1.5]]), mf.InputError, "kind="),
        (lambda: mf.learn(["ACGT", "GGA"]), mf.InputError, "list of texts"),
        (lambda: mf.learn(np.ones((9, 2)), kind="gaussian"), mf.InputError, "two axes"),
        (lambda: mf.learn(np.ones((9, 1), int), kind="hmm"), mf.InputError, "array.T"),
        (lambda: mf.learn([[0, 1]], kind="hmm", states=10**6), MemoryError, "would need"),
        (lambda: MODELS["gaussian"].score([[[0, np.inf]]]), mf.InputError, "step 1"),
        (lambda: HMM.check('P=? [F "4"]'), mf.ModelError, "no label"),
    ],
)
def test_errors_are_typed_and_name_the_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_prism_models_load_check_and_estimate():
    Path("coin.prism").write_text(COIN)
    truth = mf.load("coin.prism", constants={"N": 3, "p": 0.25})
    assert truth.check('T=? [F "top"]') == pytest.approx(12) and truth.info()["states"] == 4
    assert pickle.loads(pickle.dumps(truth)).transitions.tolist() == truth.transitions.tolist()
    traces = truth.simulate(100, 40, observe="n")
    steps = np.diff(np.array(traces)[..., 0])[np.array(traces)[:, :-1, 0] < 3]
    found = mf.estimate("coin.prism", traces, constants={"N": 3})
    assert found.parameters["p"].value == pytest.approx(steps.mean(), rel=1e-4)
    assert mf.learn(traces, truth).model.labels == ["0", "1", "2", "3"]
    (both,) = found.model.compare('P=? [F<=5 "top"]', traces)
    assert both.observed.value == (np.array(traces)[:, :6, 0] == 3).any(1).mean()
    assert "standard error" in found.report().html


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("mc", 'P=? [F<=3 "down"]'),
        ("mdp", 'Pmax=? [F<=3 "down"]'),
        ("ctmc", 'P=? [F<=0.3 "down"]'),
        ("mc", 'R{"up"}=? [C<=4]'),
    ],
)
def test_storm_agrees_and_converts_back(name, formula):
    model = MODELS[name]
    with pytest.warns(UserWarning, match="initial distribution"):
        converted = model.to_stormpy()
    values = stormpy.model_checking(converted, stormpy.parse_properties(formula)[0])
    assert model.initial @ [float(values[0]), float(values[1])] == pytest.approx(
        model.check(formula), rel=1e-6
    )
    assert_allclose(mf.from_stormpy(converted).transitions, model.transitions)


def test_counts_add_up_to_the_update_of_learn():
    model = MODELS["gaussian"]
    array = np.array(model.simulate(9, 20))
    counts = sum(
        pickle.loads(pickle.dumps(mf.expected_counts(model, part))) for part in np.split(array, 3)
    )
    fit = mf.learn(array, model, method="em", iterations=1)
    assert_allclose(mf.update(model, counts).variances, fit.model.variances, rtol=1e-12)
    assert_allclose([counts.log_likelihood, counts.transitions.sum()], [fit.history[0], 9 * 19])
    with pytest.raises(mf.InputError, match="another model"):
        counts + mf.expected_counts(fit.model, array)


def test_ctrl_c_stops_a_fit_that_leaves_other_threads_running():
    has_begun = threading.Event()

    def interrupt():
        has_begun.wait()
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt) as raised:
        mf.learn(HMM.simulate(200, 100), HMM, epsilon=0, progress=lambda *_: has_begun.set())
    assert raised.value.fit.stopped == "interrupted"


def test_progress_shows_only_where_it_is_wanted(capsys):
    seen, traces = [], HMM.simulate(20, 20)
    fit = mf.learn(traces, HMM, progress=lambda *update: seen.append(update))
    assert seen == list(enumerate(fit.history, 1))
    mf.learn(traces, HMM)
    assert capsys.readouterr().err == ""
    mf.learn(traces, HMM, progress=True)
    assert "update 1, log-likelihood" in capsys.readouterr().err


def test_active_learning_asks_the_system():
    class Switch:
        def reset(self):
            self.is_up = True
            return "up"

        def step(self, action):
            self.is_up ^= action == "go"
            return "up" if self.is_up else "down"

    first = mf.Traces([["up", "up"]], actions=[["stay"]])
    fit, traces = mf.learn_actively(Switch(), first, MODELS["mdp"], rounds=2, count=5, length=8)
    assert len(traces) == 11
    assert_allclose(fit.model.transitions, [[[1, 0], [0, 1]], [[0, 1], [1, 0]]])


def test_cupaal_binding_takes_and_gives_flat_lists():
    traces = [list("aacb"), list("cc"), list("abcca")]
    flat = [INITIAL, np.ravel(MOVES).tolist(), np.ravel(EMISSIONS, "F").tolist()]
    result = cupaal_bw_symbolic(["s", "t"], list("abc"), traces, *flat, 4, 0, "m.txt", "r.csv")
    fit = mf.learn(
        traces, mf.Hmm(INITIAL, MOVES, EMISSIONS, "abc"), method="em", iterations=4, epsilon=0
    )
    assert_allclose(result.emissions, fit.model.emissions.ravel("F"), rtol=1e-9)
    assert result.transitions == mf.load("m.txt").transitions.ravel().tolist()
    assert_allclose(pd.read_csv("r.csv").log_likelihood, fit.history)


def test_plots_show_the_numbers():
    from matplotlib.figure import Figure

    fit = mf.learn(HMM.simulate(5, 9), HMM)
    assert list(fit.plot(Figure().gca()).lines[0].get_ydata()[:-1]) == fit.history
    assert HMM.plot(Figure().gca()).images[0].get_array().tolist() == MOVES


def test_numpy_is_the_only_dependency():
    script = """import sys
for name in ("stormpy", "pandas", "polars", "scipy", "sympy", "matplotlib", "distributed"):
    sys.modules[name] = sys.modules["typing_extensions"] = None
import markovfit.cupaal, markovfit.distributed, markovfit.jajapy as ja
print(type(ja.BW().fit(ja.Set([list("abab")]), nb_states=2, verbose=0)).__name__)"""
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
        == "MC\n"
    )


@pytest.mark.parametrize("page", ["python.md", "migrating.md"])
def test_the_examples_in_the_docs_run(page):
    import doctest

    os.symlink(ROOT / "examples", "examples")
    text = (ROOT / "docs" / page).read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert result.attempted > 5 and result.failed == 0


@pytest.mark.parametrize("length", [3, 300])
def test_a_list_of_arrays_equals_one_array(length):
    model = mf.GaussianHmm([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0, 0], [1, 1]], [[1, 1], [1, 2]])
    block = np.random.default_rng(0).normal(size=(3, length, 2))
    parts = [block[0], np.asfortranarray(block[1]), block[2].tolist()]
    assert np.array_equal(model.score(parts), model.score(block))
    with pytest.raises(mf.InputError, match="equally many numbers"):
        model.score([block[0], block[1][:, :1], np.ones((length, 3))])
