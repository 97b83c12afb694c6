"""Jajapy's API on markovfit: change `import jajapy as ja` to `import markovfit.jajapy as ja`.

The names, arguments, files and conventions are those of Jajapy 0.10.8, and `BW().fit` also takes
`symbolic=True`. `docs/migrating.md` lists where the results differ, and why.
"""

from markovfit.jajapy.active import Active_BW_MDP
from markovfit.jajapy.alergia import Alergia, IOAlergia
from markovfit.jajapy.base import CTMC_ID, GOHMM_ID, HMM_ID, MC_ID, MDP_ID, PCTMC_ID, Model
from markovfit.jajapy.bw import BW
from markovfit.jajapy.composition import synchronousCompositionCTMCs, synchronousCompositionPCTMCs
from markovfit.jajapy.conversion import jajapyModeltoStormpy, loadPrism, stormpyModeltoJajapy
from markovfit.jajapy.ctmc import CTMC, CTMC_random, createCTMC, loadCTMC
from markovfit.jajapy.hmm import (
    HMM,
    GoHMM,
    GoHMM_random,
    HMM_random,
    createGoHMM,
    createHMM,
    loadGoHMM,
    loadHMM,
)
from markovfit.jajapy.mc import MC, MC_random, createMC, loadMC
from markovfit.jajapy.mdp import MDP, MDP_random, createMDP, loadMDP
from markovfit.jajapy.pctmc import PCTMC, createPCTMC, loadPCTMC
from markovfit.jajapy.schedulers import (
    FiniteMemoryScheduler,
    MemorylessScheduler,
    Scheduler,
    UniformScheduler,
)
from markovfit.jajapy.sets import Set, loadSet
from markovfit.jajapy.tools import (
    checkProbabilities,
    normalize,
    normpdf,
    randomProbabilities,
    resolveRandom,
)

__all__ = [
    "BW",
    "CTMC",
    "CTMC_ID",
    "GOHMM_ID",
    "HMM",
    "HMM_ID",
    "MC",
    "MC_ID",
    "MDP",
    "MDP_ID",
    "PCTMC",
    "PCTMC_ID",
    "Active_BW_MDP",
    "Alergia",
    "CTMC_random",
    "FiniteMemoryScheduler",
    "GoHMM",
    "GoHMM_random",
    "HMM_random",
    "IOAlergia",
    "MC_random",
    "MDP_random",
    "MemorylessScheduler",
    "Model",
    "Scheduler",
    "Set",
    "UniformScheduler",
    "checkProbabilities",
    "createCTMC",
    "createGoHMM",
    "createHMM",
    "createMC",
    "createMDP",
    "createPCTMC",
    "jajapyModeltoStormpy",
    "loadCTMC",
    "loadGoHMM",
    "loadHMM",
    "loadMC",
    "loadMDP",
    "loadPCTMC",
    "loadPrism",
    "loadSet",
    "normalize",
    "normpdf",
    "randomProbabilities",
    "resolveRandom",
    "stormpyModeltoJajapy",
    "synchronousCompositionCTMCs",
    "synchronousCompositionPCTMCs",
]
