"""Storm and markovfit read each other's files, and agree on the values of properties."""

import json
import math
import random

import pytest
import stormpy

from conftest import command

FORMATS = ["prism", "drn", "umb"]

# Each has two initial states. `s` is the first variable, so it numbers the states in an export.
PROGRAMS = {
    "dtmc": """dtmc
        module walk
          s : [0..4];
          [up] s<3 -> 1/3 : (s'=s+1) + 2/3 : (s'=max(0, s-1));
          [jump] s=1 -> 0.9 : (s'=3) + 0.1 : (s'=4);
          [] s=3 -> 1e-3 : (s'=4) + 0.999 : (s'=0);
        endmodule
        init s=0 | s=2 endinit
        label "goal" = s=4;
        label "high" = s=3;
        rewards "cost" s<4 : s+0.5; [jump] true : 7; endrewards""",
    "ctmc": """ctmc
        module queue
          s : [0..4];
          [come] s<4 -> 1/3 : (s'=s+1);
          [serve] s>0 & s<4 -> 0.7 : (s'=s-1) + 0.2 : true;
          [] s=1 -> 2.5 : (s'=3);
        endmodule
        init s=0 | s=2 endinit
        label "goal" = s=4;
        label "high" = s=3;
        rewards "cost" s<4 : s; [serve] true : 3; endrewards""",
    "mdp": """mdp
        module choice
          s : [0..4];
          [go] s<3 -> 0.5 : (s'=s+1) + 0.5 : (s'=0);
          [go] s=1 -> 0.25 : (s'=4) + 0.75 : (s'=2);
          [] s=2 -> 1/3 : (s'=4) + 2/3 : (s'=1);
          [back] s=3 -> 0.1 : (s'=4) + 0.9 : (s'=0);
        endmodule
        init s=0 | s=2 endinit
        label "goal" = s=4;
        label "high" = s=3;
        rewards "cost" s=2 : 1.5; [go] true : s+1; [] true : 2; endrewards""",
}
PROPERTIES = [
    'P{}=? [!"high" U "goal"]',
    'P{}=? [F<=4 "deadlock"]',
    'P{}=? [X "high"]',
    'R{{"cost"}}{}=? [F "goal"]',
    'R{{"cost"}}{}=? [C<=5]',
]


def properties_of(kind):
    optima = ["min", "max"] if kind == "mdp" else [""]
    return [text.format(optimum) for text in PROPERTIES for optimum in optima]


def converted(path, extension):
    output = path.with_name(f"export.{extension}")
    command("convert", path, "-o", output)
    return output


def saved(path, text):
    path.write_text(text)
    return path


def load(path):
    if path.suffix == ".drn":
        return stormpy.build_model_from_drn(path)
    if path.suffix == ".umb":
        return stormpy.build_model_from_umb(path)
    program = stormpy.parse_prism_program(path, prism_compatibility=True)
    return stormpy.build_model(program, options=stormpy.BuilderOptions(build_full=True))


def initial_states(model, path):
    """In our order. Storm numbers the states of a program as it finds them."""
    if path.suffix != ".prism":
        return sorted(model.initial_states)
    valuations = model.state_valuations
    return sorted(model.initial_states, key=lambda s: json.loads(str(valuations.to_json(s)))["s"])


def storm_values(path, properties):
    """For each property, its value in each initial state."""
    model = load(path)
    states = initial_states(model, path)
    results = (stormpy.model_checking(model, stormpy.parse_properties(p)[0]) for p in properties)
    return [[result.get_value(state) for state in states] for result in results]


def our_values(path, properties):
    return [float(result["value"]) for result in command("check", path, *properties)["results"]]


def close(values):
    # Storm's own precision is 1e-6.
    return pytest.approx(values, rel=1e-5, abs=1e-12)


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("kind", PROGRAMS)
def test_storm_gets_our_values_in_each_initial_state(tmp_path, kind, extension):
    properties = properties_of(kind)
    if (kind, extension) == ("ctmc", "umb"):
        # Storm raises an error for this one when a CTMC's rewards are on branches.
        properties.remove('R{"cost"}=? [C<=5]')
    program = saved(tmp_path / "model.prism", PROGRAMS[kind])
    theirs = storm_values(converted(program, extension), properties)
    assert all(len(values) == 2 for values in theirs)
    for place, state in enumerate([0, 2]):
        single = saved(tmp_path / "single.prism", PROGRAMS[kind].replace("s=0 | s=2", f"s={state}"))
        assert [values[place] for values in theirs] == close(our_values(single, properties))


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("kind", ["dtmc", "ctmc"])
def test_a_deadlock_keeps_its_reward_in_storm(tmp_path, kind, extension):
    text = PROGRAMS[kind].replace("s=0 | s=2", "s=0") + ' rewards "stay" true : s; endrewards'
    program = saved(tmp_path / "model.prism", text)
    properties = ['R{"stay"}=? [C<=40]', 'R{"stay"}=? [S]']
    theirs = storm_values(converted(program, extension), properties)
    assert [value for [value] in theirs] == close(our_values(program, properties))


def storm_export(model, path, variant):
    if variant == "drn":
        return stormpy.io.export_to_drn(model, path)
    options = stormpy.io.UmbExportOptions()
    options.compression = stormpy.io.CompressionMode[variant]
    stormpy.io.export_to_umb(model, path, options=options)


@pytest.mark.parametrize("variant", ["drn", "NO_COMPRESSION", "GZIP", "XZ"])
@pytest.mark.parametrize("kind", PROGRAMS)
def test_we_get_storms_values_from_its_files(tmp_path, kind, variant):
    text = PROGRAMS[kind].replace("s=0 | s=2", "s=2") + " rewards s=1 : -2.5; endrewards"
    program, properties = saved(tmp_path / "model.prism", text), properties_of(kind)
    storm_export(load(program), tmp_path / "storms", variant)
    theirs = [value for [value] in storm_values(program, properties)]
    assert our_values(tmp_path / "storms", properties) == close(theirs)
    assert ": -2.5;" in converted(tmp_path / "storms", "prism").read_text()


def chain(path, labels, labelling, initial, rows):
    """Saves a learned chain, whose rows map targets to probabilities."""
    transitions = [{"at": sorted(row), "values": [row[k] for k in sorted(row)]} for row in rows]
    document = {"format": "markovfit", "version": 1, "kind": "mc", "states": len(rows)}
    document |= {"labels": labels, "labelling": labelling, "initial": initial}
    return saved(path, json.dumps(document | {"transitions": transitions}))


@pytest.mark.parametrize("extension", FORMATS)
def test_learned_labels_are_labels_and_rewards_in_storm(tmp_path, extension):
    rows = [{1: 0.3, 2: 0.7, 3: 1e-320}, {2: 1.0}, {0: 0.5, 1: 0.25, 3: 0.25}, {3: 1.0}]
    labels, weights = ["init", "try", "elected"], [0.2, 0.8]
    model = chain(tmp_path / "model.json", labels, [0, 0, 1, 2], [*weights, 0, 0], rows)
    properties = ['R{"init"}=? [F "elected"]', 'R{"try"}=? [C<=6]', 'P=? [X "init"]']
    # Neither tool's parser takes a keyword as the name of a reward structure.
    reward = '{"init_"}' if extension == "prism" else '{"init"}'
    export = converted(model, extension)
    theirs = storm_values(export, [text.replace('{"init"}', reward) for text in properties])
    weighted = [sum(map(math.prod, zip(weights, values, strict=True))) for values in theirs]
    assert weighted == close(our_values(model, properties))
    assert our_values(export, properties) == our_values(model, properties)


@pytest.mark.parametrize("extension", FORMATS)
def test_awkward_labels_stay_apart_in_storm(tmp_path, extension):
    labels = ["a b", "a_b", "init", "deadlock", 'a"b', "=1+1", "</script>", "größe", "min", "7"]
    labels += ["x\nlabel", "true", "s", "exported", "F"]
    count = len(labels)
    rows = [{(state + 1) % count: 1.0} for state in range(count)]
    model = chain(tmp_path / "m.json", labels, list(range(count)), [1] + [0] * (count - 1), rows)
    storms = load(converted(model, extension))
    declared = storms.labeling.get_labels() - {"init", "deadlock"}
    assert storms.nr_states == len(storms.reward_models) == count
    assert sorted(list(storms.labeling.get_states(name)) for name in declared) == [
        [state] for state in range(count)
    ]


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize(("states", "branches"), [(150, 150), (6000, 3)])
def test_storm_loads_wide_and_long_models(tmp_path, states, branches, extension):
    rng = random.Random(1)
    rows = []
    for state in range(states):
        targets = {(state + 1) % states, *rng.sample(range(states), rng.randint(1, branches))}
        weights = {target: rng.random() for target in targets}
        total = sum(weights.values())
        rows.append({target: weight / total for target, weight in weights.items()})
    labelling = [rng.randrange(3) for _ in range(states)]
    model = chain(tmp_path / "m.json", ["a", "b", "c"], labelling, [1] + [0] * (states - 1), rows)
    properties = ['R{"a"}=? [C<=30]', 'P=? [F<=4 "b"]']
    theirs = storm_values(converted(model, extension), properties)
    assert [value for [value] in theirs] == close(our_values(model, properties))
