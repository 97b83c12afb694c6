"""The eleven workflows of Jajapy's examples, on models of our own, and its conventions."""

import random
import runpy
from pathlib import Path

import numpy as np
import pytest
import stormpy
from numpy.testing import assert_allclose
from pytest import approx

import markovfit.jajapy as ja

CORRIDOR = """mdp module robot x : [0..3];
    [left] x<3 -> 0.9 : (x'=max(0, x-1)) + 0.1 : true;
    [right] x<3 -> 0.7 : (x'=x+1) + 0.3 : (x'=0);
    [right] x=3 -> true;  [left] x=3 -> true; endmodule
    label "hall" = x<2; label "door" = x=2; label "out" = x=3;"""
QUEUE = """ctmc const double lambda; const double mu; const double fail = 0.5;
    module queue n : [0..3]; [] n<3 -> lambda : (n'=n+1);
    [] n>0 -> n*mu : (n'=n-1); [] n=3 -> fail : (n'=0); endmodule
    label "idle" = n=0; label "busy" = n>0; label "full" = n=3;"""
ESCAPE = 'Pmax=? [F<=6 "out"]'


@pytest.fixture(autouse=True)
def seed():
    random.seed(1)


def loaded(text):
    Path("model.prism").write_text(text)
    return ja.loadPrism("model.prism")


def checked(model, formula):
    model = ja.jajapyModeltoStormpy(model) if isinstance(model, ja.Model) else model
    values = stormpy.model_checking(model, stormpy.parse_properties(formula)[0])
    return float(values[model.initial_states[0]])


def words():
    steps = [
        (0, 1, 0.5),
        (0, 2, 0.5),
        (1, 1, 0.6),
        (1, 3, 0.4),
        (2, 4, 1),
        (3, 5, 1),
        (4, 2, 0.8),
        (4, 5, 0.2),
        (5, 5, 1),
    ]
    return ja.createMC(steps, list("sabcce"), 0, "words")


def lights():
    return ja.createCTMC(
        [(0, 1, 0.5), (0, 2, 0.1), (1, 0, 1.0), (1, 2, 2.0), (2, 0, 0.3)],
        ["green", "amber", "red"],
        0,
    )


def hypothesis(truth):
    start = ja.MDP_random(truth.nb_states - 1, ["hall", "door", "out"], truth.actions, False)
    start.labelling = truth.labelling
    return start


def test_1_a_chain_is_learned_and_checked_by_storm():
    learned = ja.BW().fit(words().generateSet(2000, 8), nb_states=5, verbose=0)
    assert checked(words(), 'P=? [F<=2 "a"]') == 0.5
    assert checked(learned, 'P=? [F<=2 "a"]') == approx(0.5, abs=0.03)


def test_2_the_best_of_random_restarts_nears_the_truth():
    train, test = words().generateSet(1000, 8), words().generateSet(1000, 8)
    fits = [
        ja.BW().fit(train, nb_states=6, pp=n, stormpy_output=False, verbose=0) for n in range(20)
    ]
    assert max(fit.logLikelihood(test) for fit in fits) == approx(
        words().logLikelihood(test), abs=0.01
    )


def test_3_an_mdp_from_prism_is_learned():
    truth = loaded(CORRIDOR)
    truth.actions = list("lr")
    traces = truth.generateSet(2000, 12, scheduler=ja.UniformScheduler(list("lr")))
    learned = ja.BW().fit(traces, initial_model=hypothesis(truth), verbose=0)
    assert checked(learned, ESCAPE) == approx(checked(truth, ESCAPE), abs=0.04)


@pytest.mark.parametrize("lr", [0, 0.3, "dynamic"])
def test_4_active_learning_needs_only_a_system_that_runs(lr):
    truth = loaded(CORRIDOR)
    system = type("System", (), {"run": staticmethod(truth.run)})
    traces = truth.generateSet(300, 12, ja.UniformScheduler(truth.actions))
    learned, data = ja.Active_BW_MDP().fit(
        traces,
        system,
        lr,
        4,
        300,
        initial_model=hypothesis(truth),
        return_data=True,
        verbose=0,
        processes=1,
    )
    assert checked(learned, ESCAPE) == approx(checked(truth, ESCAPE), abs=0.06)
    assert -15 < data["training_set_loglikelihood"] < 0 and sum(traces.times) == 300


def test_5_a_ctmc_is_learned_from_timed_traces():
    traces = lights().generateSet(1000, 10, timed=True)
    start = ja.CTMC_random(3, ["green", "amber", "red"], 1.0, 5.0, self_loop=False)
    learned = ja.BW().fit(traces, initial_model=start, verbose=0)
    for formula in ('T=? [F "red"]', 'P=? [F<=2 "red"]'):
        assert checked(learned, formula) == approx(checked(lights(), formula), rel=0.06)


def test_6_the_parameters_of_a_prism_model_are_estimated():
    truth = loaded(QUEUE)
    assert truth.instantiate(["lambda", "mu"], [3.0, 1.2])
    traces = truth.generateSet(500, 20, timed=True)
    values = ja.BW().fit_nonInstantiatedParameters(traces, loaded(QUEUE), min_val=0.1, max_val=5.0)
    assert values == approx({"lambda": 3.0, "mu": 1.2}, rel=0.05)


def test_7_an_hmm_is_learned():
    truth = ja.createHMM(
        [(0, 0, 0.8), (0, 1, 0.2), (1, 0, 0.3), (1, 1, 0.7)],
        [(0, "x", 0.9), (0, "y", 0.1), (1, "y", 0.5), (1, "z", 0.5)],
        0,
    )
    learned = ja.BW().fit(
        truth.generateSet(set_size=1000, param=10),
        ja.HMM_random(2, alphabet=list("zyx")),
        verbose=0,
    )
    test = truth.generateSet(1000, 10)
    assert learned.logLikelihood(test) == approx(truth.logLikelihood(test), abs=0.03)


def test_8_a_gaussian_hmm_is_learned_from_an_array_and_forecasts():
    truth = ja.createGoHMM([(0, 1, 1.0), (1, 0, 1.0)], [[(-3, 0.5), (1, 1)], [(3, 0.5), (2, 1)]], 0)
    array = np.array(truth.generateSet(200, 7).sequences)
    learned = ja.BW().fit(
        ja.Set(array, np.ones(200), t=3),
        ja.GoHMM_random(2, 2, min_mu=-1, max_mu=1, min_sigma=3, max_sigma=5),
        verbose=0,
    )
    assert_allclose(learned.output, truth.output, atol=0.15)
    alphas = learned._updateAlphaMatrix(array[0][:5], 0, learned._initAlphaMatrix(5))
    assert np.sign(learned.run(2, np.argmax(alphas[-1])))[:, 0].tolist() == [1, -1]


def test_9_alergia_finds_the_states():
    learned = ja.Alergia().fit(words().generateSet(5000, 10), alpha=0.01, stormpy_output=False)
    assert sorted(learned.labelling) == sorted(words().labelling)
    assert checked(learned.toStormpy(), 'P=? [F<=5 "e"]') == approx(
        checked(words(), 'P=? [F<=5 "e"]'), abs=0.03
    )
    assert ja.Alergia().createPTA([list("ab"), list("ac"), list("ab")]).matrix[
        1
    ].tolist() == approx([0, 0, 2 / 3, 1 / 3])


def test_10_ioalergia_learns_an_mdp():
    truth = loaded(CORRIDOR)
    truth.updateLabelling(["hall", "stairs", "door", "out"])
    learned = ja.IOAlergia().fit(
        truth.generateSet(5000, 10, ja.UniformScheduler(truth.actions)),
        epsilon=0.01,
        stormpy_output=False,
    )
    assert checked(learned, ESCAPE) == approx(checked(truth, ESCAPE), abs=0.05)


def test_11_a_subclass_goes_on_from_a_saved_fit_with_traces_that_contradict_it():
    class Experiment(ja.BW):
        def visits(self, trace):
            alphas, betas = (
                own(trace[::2], trace[1::2]) for own in (self._computeAlphas, self._computeBetas)
            )
            return alphas * betas / alphas[:, -1].sum()

    truth, learner = loaded(CORRIDOR), Experiment()
    scheduler = ja.UniformScheduler(truth.actions)
    traces = truth.generateSet(3, 3, ja.MemorylessScheduler(["left"] * 5))
    traces.addSet(ja.Set([["init", "left"] + ["hall", "right"] * 4 + ["hall"]], t=1))
    learner.fit(traces, hypothesis(truth), stormpy_output=False, verbose=0).save("h.txt")
    more = ja.Set([], t=1)
    more.sequences.append(
        ["init", "left", "hall", "right", "hall", "right", "door", "right", "out", "left", "out"]
    )
    more.times.append(1)
    traces.addSet(more)
    traces.addSet(truth.generateSet(300, 10, scheduler))
    assert learner.h.logLikelihood(traces) == -np.inf
    learner.fit(traces, ja.loadMDP("h.txt"), stormpy_output=False, verbose=0)
    assert learner.h.logLikelihood(traces) > truth.logLikelihood(traces) - 0.5
    assert_allclose(learner.visits(more.sequences[0]).sum(0), 1)
    assert learner.processes >= 1 and (learner.nb_states, learner.actions) == (5, truth.actions)


def test_lengths_and_the_init_state_follow_jajapy():
    mdp, hmm = loaded(CORRIDOR), ja.HMM_random(2, "ab")
    assert (words().nb_states, words().labelling[-1], mdp.labelling[-1]) == (7, "init", "init")
    runs = [
        words().run(4),
        lights().run(4),
        lights().run(4, True),
        mdp.run(4, ja.UniformScheduler(mdp.actions)),
        hmm.run(4),
    ]
    assert list(map(len, runs)) == [5, 5, 9, 9, 4]
    assert sorted(map(len, hmm.generateSet(3, [1, 2, 30]).sequences)) == [1, 2, 30]
    assert min(map(len, hmm.generateSet(99, 0.5, "geo", 6).sequences)) == 7
    assert loaded(QUEUE).labelling == ["idle", "busy", "busy", "busy_full", "init"]
    counter = loaded(
        'dtmc module m x : [0..2] init 2; [] x>0 -> (x\'=x-1); endmodule label "top" = x=2;'
    )
    assert counter.labelling == ["top", "empty", "empty", "init"] and counter.a(0, 2) == 1
    with pytest.raises(SyntaxError):
        ja.MC_random(2, ["a", "init"])


def test_the_data_of_a_fit_and_the_symbolic_switch():
    traces, start = words().generateSet(100, 6), ja.MC_random(6, list("sabcce"))
    options = {
        "max_it": 3,
        "epsilon": 0,
        "return_data": True,
        "stormpy_output": False,
        "verbose": 0,
    }
    model, data = ja.BW().fit(traces, start, **options)
    before_last = ja.BW().fit(traces, start, **{**options, "max_it": 2})[0]
    assert (data["learning_rounds"], data["training_set_loglikelihood"]) == (
        3,
        approx(100 * before_last.logLikelihood(traces)),
    )
    assert_allclose(
        ja.BW().fit(traces, start, symbolic=True, **options)[0].matrix, model.matrix, atol=1e-9
    )
    assert_allclose(
        ja.BW().fit(traces, start.toStormpy(), **options)[0].matrix, model.matrix, atol=1e-12
    )


def test_fixed_rates_stay():
    start, fixed = (
        ja.CTMC_random(3, ["green", "amber", "red"], 1, 5),
        np.arange(16).reshape(4, 4) == 1,
    )
    learned = ja.BW().fit(
        lights().generateSet(99, 9, timed=True),
        start,
        fixed_parameters=fixed,
        stormpy_output=False,
        verbose=0,
    )
    assert learned.matrix[0, 1] == start.matrix[0, 1] and learned.matrix[1, 2] == approx(2, rel=0.2)


def test_every_model_and_set_survives_its_file_prism_and_storm():
    queue, spread = loaded(QUEUE), ja.CTMC_random(3, list("abc"), 1, 4)
    queue.instantiate(["mu", "lambda"], [2, 1])
    for model in (
        words(),
        loaded(CORRIDOR),
        lights(),
        spread,
        queue,
        ja.HMM_random(2, "ab"),
        ja.GoHMM_random(2, 3),
    ):
        extra = (
            {"scheduler": ja.UniformScheduler(model.actions)}
            if isinstance(model, ja.MDP)
            else {"timed": model.model_type >= 4}
        )
        traces = model.generateSet(20, 5, **extra)
        model.save("m.txt")
        traces.save("t.txt")
        assert str(getattr(ja, f"load{type(model).__name__}")("m.txt")) == str(model)
        assert ja.loadSet("t.txt").isEqual(traces)
        if hasattr(model, "savePrism"):
            model.savePrism("m.prism")
            for back in (ja.loadPrism("m.prism"), ja.stormpyModeltoJajapy(model.toStormpy())):
                assert back.logLikelihood(traces) == approx(model.logLikelihood(traces))


def test_a_composition_is_what_storm_builds_from_its_modules():
    gate = ja.createPCTMC(
        [(1, 0, "r")], ["open", "shut"], ["r", "p"], 0, {}, [(0, "pass", 1, "p/2")]
    )
    train = ja.createPCTMC([(0, 1, 3.0)], ["far", "near"], ["p"], 0, {}, [(1, "pass", 0, "p")])
    Path("both.sm").write_text("""ctmc const double r; const double p;
        module gate g : bool; [] g -> r : (g'=false); [pass] !g -> p/2 : (g'=true); endmodule
        module train t : bool; [] !t -> 3 : (t'=true); [pass] t -> p : (t'=false); endmodule
        label "last" = g & t;""")
    built = stormpy.build_model[stormpy.RationalFunction](
        stormpy.parse_prism_program("both.sm", prism_compatibility=True)
    )
    models = [
        ja.synchronousCompositionPCTMCs([gate, train]),
        ja.stormpyModeltoJajapy(built),
        ja.loadPrism("both.sm"),
    ]
    for model in models:
        model.instantiate(["r", "p"], [0.7, 3])
        model.labelling = [label.replace("shut,near", "last") for label in model.labelling]
    assert [checked(model, 'P=? [F<=1 "last"]') for model in models[:2]] == approx(
        [checked(models[2], 'P=? [F<=1 "last"]')] * 2
    )


def test_jajapys_own_files_load_and_its_composition_is_reproduced(data):
    # One template has too many states for Jajapy's dense matrices.
    for path in (data / "jajapy").glob("*/*"):
        if path.stem == "sri":
            continue
        kind = path.read_text().split()[0]
        load = (
            ja.loadSet if "training_set" in path.name else getattr(ja, f"load{kind}", ja.loadPrism)
        )
        assert isinstance(load(path), ja.Set | ja.Model)
    cars = ja.createCTMC(
        [(2, 0, 2.0)],
        ["red", "green", "orange"],
        [0.6, 0.4, 0],
        "",
        [(0, "wait", 1, 0.5), (1, "press", 2, 1.0)],
    )
    people = ja.createCTMC(
        [(1, 0, 0.1)], ["red", "green"], 0, "", [(0, "press", 1, 0.5), (0, "wait", 0, 10.0)]
    )
    ours, theirs = (
        ja.synchronousCompositionCTMCs(cars, people),
        ja.loadPCTMC(data / "jajapy/ctmc/composition.txt"),
    )
    assert (ours.labelling, ours.parameter_values) == (theirs.labelling, theirs.parameter_values)
    assert ours._formulas() == theirs._formulas()


# Jajapy 0.10.8's `training_set_loglikelihood` at its default epsilon, from the random and the
# shuffled start.
JAJAPY = {
    ("3-2", 25): (-70.2265, -70.2265),
    ("3-2", 50): (-62.5503, -62.5555),
    ("3-2", 100): (-71.6802, -71.6805),
    ("3-3", 25): (-42.4637, -42.4628),
    ("3-3", 50): (-35.864, -35.864),
    ("3-3", 100): (-44.5316, -44.5294),
    ("4-2", 25): (-137.7327, -137.7327),
    ("4-2", 50): (-141.3628, -141.3628),
    ("4-2", 100): (-148.503, -148.5043),
}


@pytest.mark.parametrize(("name", "length"), JAJAPY)
def test_converged_fits_match_jajapys_on_leader_election(data, name, length):
    draw_start = runpy.run_path(str(data / "leader_sync/hypotheses.py"))["hypothesis"]
    traces = ja.Set(
        [
            line.split()
            for line in (data / f"leader_sync/{name}.T{length}.txt").read_text().splitlines()
        ]
    )
    for start, expected in zip(("random", "shuffled"), JAJAPY[name, length], strict=True):
        _, rows, labelling = draw_start(name, start)
        _, found = ja.BW().fit(
            traces, ja.MC(rows, labelling), return_data=True, verbose=0, stormpy_output=False
        )
        assert found["training_set_loglikelihood"] == approx(expected, abs=0.01)
