"""Entropy and mutual information of observed labels."""

from statkern.input import Floats, NanPolicy, check_nan_policy, nats_per_unit
from statkern.input.label_columns import as_labels
from statkern.input.labels import Encoding, PairEncoding
from statkern.input.levels import Positions
from statkern.labels.measures import Cells, Correction, check_correction, entropy_of
from statkern.labels.tally import counting_encoding, distinct_counts, refuse_missing, tally


def _count(
    arguments: dict[str, object], weights: object, nan_policy: NanPolicy
) -> tuple[Encoding, Positions, Floats]:
    """The joint encoding, a raw code of each label that occurs, and its weight: none if one propagates."""
    check_nan_policy(nan_policy)
    names, tables = list(arguments), list(map(as_labels, arguments.values(), arguments))
    encoding = counting_encoding(tables, names)
    weight = tally(encoding, weights)[1]
    codes, counts, lacks_some = distinct_counts(encoding, weight)
    if lacks_some and nan_policy == "raise":
        refuse_missing(tables, names)
    return (
        (encoding, codes[:0], counts[:0])
        if lacks_some and nan_policy != "omit"
        else (encoding, codes, counts)
    )


def _cells(arguments: dict[str, object], weights: object, nan_policy: NanPolicy) -> Cells:
    pairs, codes, counts = _count(arguments, weights, nan_policy)
    assert isinstance(pairs, PairEncoding)
    sides = pairs.sides().take(codes, 1)
    if pairs.is_exact:
        return Cells(sides[0], sides[1], counts)
    return Cells(pairs.left.classes()[sides[0]], pairs.right.classes()[sides[1]], counts)


def label_entropy(
    x: object,
    *more: object,
    base: float | None = None,
    correction: Correction = None,
    weights: object = None,
    nan_policy: NanPolicy = "propagate",
) -> float:
    """The entropy of observed labels, or the joint entropy of several columns of them.

    Parameters
    ----------
    x, *more : labels
        Numbers, text or dates. Each is a column, or several columns whose rows are the labels.
    base : float, optional
        The base of the logarithm: 2 for bits. The default is e.
    correction : {None, "miller-madow"}
        Whether to add (labels - 1) / (2 rows) nats, the first term of the estimate's bias.
    weights : array_like, optional
        How many times each row counts.
    nan_policy : {"propagate", "omit", "raise"}
        Whether a missing label makes the result NaN, has its row left out, or is an error.

    Returns
    -------
    float

    Examples
    --------
    >>> print(f"{stk.label_entropy(['a', 'a', 'b', 'c'], base=2):.3f}")
    1.500
    """
    unit, corrected = nats_per_unit(base), check_correction(correction)
    if len(more) > 63:
        raise ValueError(f"there may be at most 64 arguments that hold labels, not {len(more) + 1}")
    arguments = {"x": x} | {f"argument {index}": value for index, value in enumerate(more, 2)}
    return entropy_of(_count(arguments, weights, nan_policy)[2], corrected) / unit


def conditional_entropy(
    x: object,
    given: object,
    *,
    base: float | None = None,
    weights: object = None,
    nan_policy: NanPolicy = "propagate",
) -> float:
    """H(x | given): the entropy of `x` that is left once `given` is known.

    Parameters
    ----------
    x, given : labels
        Numbers, text or dates, with the same rows. Each is a column, or several whose rows are the labels.
    base, weights, nan_policy
        As in `label_entropy`.

    Returns
    -------
    float

    Examples
    --------
    >>> print(f"{stk.conditional_entropy(['a', 'a', 'b', 'c'], [0, 0, 1, 1], base=2):.3f}")
    0.500
    """
    unit = nats_per_unit(base)
    return _cells({"x": x, "given": given}, weights, nan_policy).conditional_entropy() / unit


def mutual_information(
    x: object,
    y: object,
    correction: Correction = None,
    *,
    base: float | None = None,
    weights: object = None,
    nan_policy: NanPolicy = "propagate",
) -> float:
    """I(x; y) = H(x) - H(x | y), from observed labels.

    Every distinct value is a label. For measurements, which need bins, see `mutual_information_scores`.

    Parameters
    ----------
    x, y : labels
        Numbers, text or dates, with the same rows. Each is a column, or several whose rows are the labels.
    correction : {None, "miller-madow"}
        Whether to correct each of the three entropies in H(x) + H(y) - H(x, y), which removes most of what
        independent labels share by chance.
    base, weights, nan_policy
        As in `label_entropy`.

    Returns
    -------
    float
        Never negative.

    Examples
    --------
    >>> print(f"{stk.mutual_information(['a', 'a', 'b', 'c'], [0, 0, 1, 1], base=2):.3f}")
    1.000
    """
    unit, corrected = nats_per_unit(base), check_correction(correction)
    return _cells({"x": x, "y": y}, weights, nan_policy).mutual_information(corrected) / unit
