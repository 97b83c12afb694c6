"""Times Jajapy on a start and a set in its own files. It runs apart, since it needs NumPy 1."""

import json
import sys
import time

import jajapy


def main(kind: str, start: str, traces: str) -> None:
    model, training_set = getattr(jajapy, f"load{kind}")(start), jajapy.loadSet(traces)
    begun = time.perf_counter()
    options = {"verbose": 0, "return_data": True, "stormpy_output": False, "processes": 1}
    _, data = jajapy.BW().fit(training_set, model, max_it=1, **options)
    seconds = (time.perf_counter() - begun) / data["learning_rounds"]
    log_likelihood = float(data["training_set_loglikelihood"])
    begun = time.perf_counter()
    model.logLikelihood(training_set)
    scored = time.perf_counter()
    more = {"scheduler": jajapy.UniformScheduler(model.getActions())} if kind == "MDP" else {}
    model.generateSet(500, 20, **more, **({"timed": True} if kind == "CTMC" else {}))
    print(json.dumps([log_likelihood, seconds, scored - begun, time.perf_counter() - scored]))


if __name__ == "__main__":
    main(*sys.argv[1:])
