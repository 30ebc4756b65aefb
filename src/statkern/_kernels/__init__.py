"""The compiled kernels. Importing `<topic>.<name>` gives the build for the chosen SIMD tier."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, spec_from_file_location
from types import ModuleType

from statkern._kernels.runtime.cpu import usable_tiers

_TIERS = ("baseline", "avx2", "avx512")


def _choose_tier() -> str:
    ceiling = os.environ.get("STATKERN_SIMD") or _TIERS[-1]
    if ceiling not in _TIERS:
        raise ValueError(f"STATKERN_SIMD must be one of {', '.join(_TIERS)}, not {ceiling!r}")
    allowed = [tier for tier in usable_tiers() if _TIERS.index(tier) <= _TIERS.index(ceiling)]
    if not allowed:
        raise ImportError(f"this build of statkern has no SIMD tier up to {ceiling} that this CPU can run")
    return allowed[-1]


TIER = _choose_tier()


class _TierFinder:
    """Loads `<name>_<tier>` under the plain name, which is the one that kernels cimport each other by."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(f"{__name__}.") or name.endswith(f"_{TIER}"):
            return None
        build = find_spec(f"{name}_{TIER}")
        return build and spec_from_file_location(name, build.origin)


sys.meta_path.append(_TierFinder)
