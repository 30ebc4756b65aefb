"""The statistics under machine learning, as fast and exact compiled kernels."""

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
from statkern.profile import *
from statkern.ranks import *
from statkern.runtime import *
from statkern.selection import *

__version__ = _cpu.version
