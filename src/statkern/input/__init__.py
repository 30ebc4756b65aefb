"""The one place where users' input is converted and checked. Not a public interface."""

from statkern.input.arrays import Array, Floats, View, as_array, as_floats, as_matrix, broadcast_pair, view_of
from statkern.input.checks import (
    NanPolicy,
    as_rng,
    as_weights,
    check_choice,
    check_finite,
    check_integer,
    check_nan_policy,
    check_non_negative,
    check_not_missing,
    check_real,
    nats_per_unit,
)
from statkern.input.labels import encode_labels, find_labels, merge_labels
from statkern.input.levels import levels_from_state, levels_to_state
from statkern.input.streams import batches_of, is_stream, match_columns
from statkern.input.tables import column_names

__all__ = [
    "Array",
    "Floats",
    "NanPolicy",
    "View",
    "as_array",
    "as_floats",
    "as_matrix",
    "as_rng",
    "as_weights",
    "batches_of",
    "broadcast_pair",
    "check_choice",
    "check_finite",
    "check_integer",
    "check_nan_policy",
    "check_non_negative",
    "check_not_missing",
    "check_real",
    "column_names",
    "encode_labels",
    "find_labels",
    "is_stream",
    "levels_from_state",
    "levels_to_state",
    "match_columns",
    "merge_labels",
    "nats_per_unit",
    "view_of",
]
