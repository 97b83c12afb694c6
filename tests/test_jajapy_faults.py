"""One test for each of the fifteen faults of Jajapy that `docs/migrating.md` lists."""

import copy
import math
import multiprocessing
import random
import sys

import numpy as np
import pytest
import stormpy
from pytest import approx

import markovfit.jajapy as ja
from test_jajapy_workflows import CORRIDOR, QUEUE, checked, lights, loaded, seed, words  # noqa: F401

QUIET = {"verbose": 0, "stormpy_output": False}


def race(rates, values=None):
    """Two ways out of one state, and back."""
    steps = [(0, 1, rates[0]), (0, 2, rates[1]), (1, 0, 2.0), (2, 0, 2.0)]
    return ja.createPCTMC(steps, list("abc"), ["r", "p"], 0, values)


def test_1_long_traces_do_not_underflow():
    even = ja.HMM([[0.5, 0.5]] * 2, [[0.25] * 4] * 2, list("ACGT"), 0)
    traces = even.generateSet(1, 5000)
    assert even.logLikelihood(traces) == approx(5000 * math.log(0.25))
    assert ja.BW().fit(traces, ja.HMM_random(2, "ACGT"), **QUIET).logLikelihood(
        traces
    ) > 5000 * math.log(0.25)


@pytest.mark.parametrize("impossible", [["init", "s", "e"], ["init", "s", "unknown"]])
def test_2_impossible_traces_score_minus_infinity_and_stop_a_fit(impossible):
    traces = ja.Set([["init", "s", "a"], impossible])
    assert words().logLikelihood(traces) == -math.inf
    with pytest.raises(ValueError, match="trace 2.*step 3"):
        ja.BW().fit(traces, words(), processes=2, **QUIET)


def test_3_traces_without_init_are_scored_and_learned():
    assert words().logLikelihood(ja.Set([list("sa")])) == approx(math.log(0.5))
    timed = ja.Set([["green", 2.0, "red"], ["green", 4.0, "red"]])
    assert lights().logLikelihood(timed) == approx(math.log(0.1) - 0.6 * 3)
    assert ja.BW().fit(timed, lights(), **QUIET).matrix[0, 2] == approx(1 / 3)


def test_4_storm_gets_the_rates():
    assert checked(lights(), 'P=? [!"amber" U "red"]') == approx(1 / 6)
    assert checked(lights(), 'T=? [F !"green"]') == approx(1 / 0.6)


@pytest.mark.parametrize(("initial", "share"), [(0, 1), ([0.5, 0, 0.5], 0.5)])
def test_5_the_init_state_takes_no_time(initial, share):
    model = ja.createCTMC([(0, 1, 5.0), (2, 2, 1.0)], ["start", "goal", "stuck"], initial)
    model.savePrism("m.sm")
    from_file = stormpy.build_model(stormpy.parse_prism_program("m.sm", prism_compatibility=True))
    for own in (model, from_file):
        assert checked(own, 'P=? [F<=1 "goal"]') == approx(share * (1 - math.exp(-5)), abs=1e-5)


def test_6_absorbing_states_are_never_left_and_slow_rates_stay_slow():
    traces = (
        ja.createCTMC([(0, 1, 1e-5)], ["alive", "dead"], 0)
        .generateSet(2000, 5, timed=True)
        .sequences
    )
    assert {tuple(trace[::2]) for trace in traces} == {("init", "alive", "dead")}
    assert np.mean([trace[3] for trace in traces]) == approx(1e5, rel=0.1)


def test_7_the_type_of_a_set_is_recognised():
    for stay in (2, np.float32(2), np.int64(2)):
        traces = ja.Set([["init"], ["init", 1, "a", stay, "b"]])
        assert ja.BW().fit(
            traces, nb_states=2, min_exit_rate_time=1, max_exit_rate_time=2, **QUIET
        ).e(0) == approx(0.5)
    with pytest.warns(UserWarning, match="actions"):
        assert isinstance(
            ja.BW().fit([["init", "go", "a", "stop", "b"]], nb_states=2, **QUIET), ja.MDP
        )


def test_8_only_the_parameters_asked_for_are_fitted_and_no_state_is_lost():
    truth, start = loaded(QUEUE), loaded(QUEUE)
    truth.instantiate(["lambda", "mu"], [0.1, 2])
    start.instantiate(["mu"], [2])
    traces, learner = truth.generateSet(400, 3, timed=True), ja.BW()
    assert "busy_full" not in traces.getAlphabet()
    assert learner.fit_nonInstantiatedParameters(traces, start) == approx({"lambda": 0.1}, rel=0.15)
    assert (learner.h.nb_states, learner.h.parameterValue("mu"), start.isInstantiated()) == (
        5,
        2,
        False,
    )
    assert list(ja.BW().fit_parameters(traces, truth, ["mu"])) == ["mu"]


def test_9_known_rates_stay_unless_asked():
    traces = race(["r", "p"], {"r": 1, "p": 3}).generateSet(300, 10, timed=True)
    for fixed in (False, []):
        learned = ja.BW().fit(traces, race(["r", "p"]), fixed_parameters=fixed, **QUIET)
        assert (learned.transitionValue(1, 0), learned.parameterValue("p")) == (
            2.0,
            approx(3, rel=0.1),
        )
    assert (
        2.0
        != ja.BW()
        .fit(traces, race(["r", "p"]), update_constant=True, **QUIET)
        .transitionValue(1, 0)
        == approx(2, rel=0.2)
    )


def test_10_values_stay_valid_and_undetermined_ones_are_named():
    truth = race(["r*p", "r*(1-p)"], {"r": 4, "p": 0.9})
    traces = truth.generateSet(300, 10, timed=True)
    values = ja.BW().fit_parameters(
        traces, race(["r*p", "r*(1-p)"]), ["r", "p"], min_val=0.1, max_val=5
    )
    assert values == approx({"r": 4, "p": 0.9}, rel=0.06)
    assert not truth.instantiate(["p"], [1.5]) and truth.parameterValue("p") == 0.9
    with pytest.warns(UserWarning, match="do not determine r, p"):
        ja.BW().fit_parameters(traces, race(["r*p", 0.4]), ["r", "p"])


def test_11_no_argument_is_modified():
    labels, steps = ["a", "b"], [(0, 1, 1.0), (1, 0, 1.0)]
    for create in (ja.createMC, ja.createCTMC, lambda *given: ja.createPCTMC(*given[:2], [], 0)):
        create(steps, labels, 0)
    traces, start, rates = ja.Set([list("abab")]), ja.MC_random(2, labels), lights()
    before = copy.deepcopy(start.matrix)
    ja.BW().fit(traces, start, **QUIET)
    assert rates.toMC().matrix[1, 2] == approx(2 / 3)
    assert (labels, len(steps), traces.sequences, rates.e(1)) == (["a", "b"], 2, [list("abab")], 3)
    assert (start.matrix == before).all()


def test_12_what_crashed_works():
    flat = ja.createGoHMM(
        [(0, 1, 1.0), (1, 0, 1.0)], [(0, 3.0, 5.0), (0, 2.0, 4.0), (1, 0.5, 1.5), (1, 2.5, 1.5)], 0
    )
    assert flat.mu(0).tolist() == [3, 2]
    mdp = loaded(CORRIDOR)
    ja.Alergia().fit(words().generateSet(50, 5), output_file_prism="a.prism")
    ja.IOAlergia().fit(
        mdp.generateSet(50, 5, ja.UniformScheduler(mdp.actions)), 0.1, output_file_prism="b.prism"
    )
    assert (type(ja.loadPrism("a.prism")), type(ja.loadPrism("b.prism"))) == (ja.MC, ja.MDP)
    assert mdp.run(3, ja.MemorylessScheduler(["right"] * 5))[1::2] == ["right"] * 3
    assert race(["r", "p"], {"r": 1, "p": 3}).logLikelihood(ja.Set([["init", "a", "b"]])) == approx(
        math.log(0.25)
    )
    memory = ja.FiniteMemoryScheduler({0: ([1], ["left"]), 1: ([1], ["right"])}, {"init": [1, 1]})
    assert mdp.run(3, memory)[1::2] == ["left", "right", "right"] and memory.getSequenceStates(
        ["init"]
    ) == [0, 1]


def test_13_prism_files_keep_labels_and_actions(capfd):
    spaced = ja.createMC([(0, 1, 1.0), (1, 1, 1.0)], ["log in", "log out"], 0)
    spaced.savePrism("m.prism")
    assert stormpy.build_model(stormpy.parse_prism_program("m.prism")).nr_states == 3
    assert ja.loadPrism("m.prism").labelling == spaced.labelling
    swapped = loaded(
        "mdp module m x : bool; [on] !x -> (x'=true); [off] true -> "
        "(x'=false); [on] x -> true; endmodule"
    )
    assert swapped.actions == ["on", "off"] and swapped.matrix[:, 0].tolist() == [[0, 1], [0, 1]]
    assert loaded(
        "mdp module m x : bool; [] true -> (x'=true); [] true -> (x'=false); endmodule"
    ).actions == ["a0", "a1"]
    assert "\x1b" not in capfd.readouterr().out


def test_14_seeds_are_arguments_and_no_process_is_started(monkeypatch):
    monkeypatch.setattr(multiprocessing, "Pool", None)
    mdp, states = loaded(CORRIDOR), (random.getstate(), np.random.get_state()[1].tolist())
    traces = [words().generateSet(50, 6, seed=4) for _ in range(2)]
    fits = [ja.BW().fit(own, nb_states=7, seed=5, **QUIET) for own in traces]
    assert str(fits[0]) == str(fits[1]) and fits[0].logLikelihood(traces[0]) < 0
    draws = [mdp.generateSet(9, 5, ja.MemorylessScheduler(["right"] * 5), seed=6) for _ in range(2)]
    assert draws[0].isEqual(draws[1]) and str(ja.MC_random(4, "ab", sseed=1)) == str(
        ja.MC_random(4, "ab", sseed=1)
    )
    assert states == (random.getstate(), np.random.get_state()[1].tolist())


def test_15_it_runs_on_numpy_2_and_stormpy_2_without_sympy(monkeypatch):
    monkeypatch.setitem(sys.modules, "sympy", None)
    assert (np.__version__[0], stormpy.__version__[0]) == ("2", "2")
    model = race(["r**2/2", "sqrt(p)"], {"r": 4, "p": 4})
    assert (
        ja.stormpyModeltoJajapy(model.toStormpy()).e(0) == 10 and len(model.run(4, timed=True)) == 9
    )
