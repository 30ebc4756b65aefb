"""The statistics under machine learning, as fast and exact compiled kernels."""

from statkern._kernels.runtime import cpu as _cpu
from statkern.runtime import *

__version__ = _cpu.version
