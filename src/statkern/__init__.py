"""The statistics under machine learning, as fast and exact compiled kernels."""

from statkern import dask as dask
from statkern import special as special
from statkern._kernels.runtime import cpu as _cpu
from statkern.bayes import *
from statkern.cluster import *
from statkern.coding import *
from statkern.decomposition import *
from statkern.density import *
from statkern.distributions import *
from statkern.estimation import *
from statkern.estimator import *
from statkern.groups import *
from statkern.information import *
from statkern.labels import *
from statkern.mixture import *
from statkern.moments import *
from statkern.naive_bayes import *
from statkern.neighbors import *
from statkern.parts import *
from statkern.profile import *
from statkern.ranks import *
from statkern.runtime import *
from statkern.selection import *
from statkern.storage import *

__version__ = _cpu.version
__all__ = [name for name, value in globals().items() if name[0] != "_" and callable(value)]
