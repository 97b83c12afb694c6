"""The `markovfit` command. It stands apart from the package, so that it need not wait for NumPy."""

import signal
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec


def main() -> None:
    package = find_spec("markovfit")
    spec = package and PathFinder.find_spec("markovfit._native", package.submodule_search_locations)
    if spec is None or spec.loader is None:
        sys.exit("error: the markovfit package is incomplete; install it again")
    native = module_from_spec(spec)
    spec.loader.exec_module(native)
    # Python's own handler would wait for the command to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(native.run_command(["markovfit", *sys.argv[1:]]))
