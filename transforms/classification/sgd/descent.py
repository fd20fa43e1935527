"""One shard's pass of AdaGrad over its documents.

Rows that have every label are worked on eight weights at a time, in portable LLVM IR: Numba
vectorises no loop as short as twenty labels. Lanes past a row's end have an error of zero, so
they leave their weights as they are.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from transforms.blocks.arrays import Floats, Int32s, Int64s, Numbers, Out
from transforms.blocks.intrinsics import pointer_to, prefetch
from transforms.blocks.kernels import inlined, kernel
from transforms.classification.sgd.examples import Examples
from transforms.classification.sgd.settings import Sgd

LANES = 8
"""Arrays with an entry for each weight need this many spare ones at their end."""

_SINGLES, _DOUBLES = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.DoubleType(), LANES)
_AHEAD = 12
_CACHE_LINE = 16


def descend(
    examples: Examples,
    layout: tuple[Int64s, Numbers, Numbers],
    label_count: int,
    settings: Sgd,
    weights: Numbers,
    squares: Numbers,
) -> None:
    """Updates `weights`, and adds to their `squares` of gradients. See `Layout` for `layout`."""
    features, steps = examples.features, settings.steps
    documents = (features.offsets, features.columns, features.values)
    given = examples.label_offsets, examples.labels
    step = map(np.float32, settings.adagrad())
    loss = (label_count, settings.one_against_rest, steps.negligible)
    padded = label_count + LANES
    buffers = np.zeros(padded), np.zeros(padded, np.float32), np.zeros(padded, np.int64)
    inputs: tuple[Any, ...] = (
        *documents,
        *given,
        *layout,
        *loss,
        *step,
        np.ones(LANES, np.float32),
    )
    _descend(*inputs + buffers + (weights, squares))


def _lanes_at(context: Any, builder: Any, types_: Any, values: Any, at: int, vector: Any) -> Any:
    """The address of the lanes that arguments `at` (an array) and `at + 1` (an index) name."""
    return pointer_to(context, builder, types_[at], values[at : at + 2], vector, LANES)


def _in_all_lanes(builder: Any, number: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def _add_lanes(_: Any, scores: Any, label: Any, weights: Any, cell: Any, feature: Any) -> Any:
    """scores[label:] += feature * weights[cell:], in doubles, where order hardly matters."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target = _lanes_at(context, builder, signature.args, values, 0, _DOUBLES)
        source = _lanes_at(context, builder, signature.args, values, 2, _SINGLES)
        widened = builder.fpext(builder.load(source, align=4), _DOUBLES)
        products = builder.fmul(widened, _in_all_lanes(builder, values[4], _DOUBLES))
        builder.store(builder.fadd(builder.load(target, align=8), products), target, align=8)
        return context.get_dummy_value()

    return types.void(scores, types.int64, weights, types.int64, types.float64), generate


@intrinsic
def _step_lanes(
    _: Any, errors: Any, label: Any, ratios: Any, at: Any, weights: Any, squares: Any, cell: Any,
    feature: Any, rate: Any, damping: Any,
) -> Any:  # fmt: skip
    """The step at the end of `_descend`, for errors[label:], ratios[at:] and weights[cell:]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = [
            pointer_to(context, builder, signature.args[a], (values[a], values[i]), _SINGLES, LANES)
            for a, i in ((0, 1), (2, 3), (4, 6), (5, 6))
        ]
        error, ratio, weight, square = (builder.load(a, align=4) for a in addresses)
        feature, rate, damping = (_in_all_lanes(builder, v, _SINGLES) for v in values[7:])
        root_type = ir.FunctionType(_SINGLES, [_SINGLES])
        root = cgutils.get_or_insert_function(builder.module, root_type, f"llvm.sqrt.v{LANES}f32")
        gradient = builder.fmul(builder.fmul(error, feature), ratio)
        square = builder.fadd(square, builder.fmul(gradient, gradient))
        step = builder.fmul(builder.fmul(rate, ratio), gradient)
        step = builder.fdiv(step, builder.call(root, [builder.fadd(damping, square)]))
        builder.store(builder.fsub(weight, step), addresses[2], align=4)
        builder.store(square, addresses[3], align=4)
        return context.get_dummy_value()

    index, single = types.int64, types.float32
    arguments = (errors, index, ratios, index, weights, squares, index, single, single, single)
    return types.void(*arguments), generate


@inlined
def _find_errors(
    scores: Floats,
    true_labels: Int32s,
    one_against_rest: bool,
    negligible: float,
    errors: Numbers,
    groups: Int64s,
) -> int:
    """Fills `errors` with the loss's slope in each score. Lists the lanes' groups that have any."""
    best, total = -np.inf, 0.0
    for label in range(len(scores)):
        best = max(best, scores[label])
    for label in range(len(scores)):
        if one_against_rest:
            scores[label] = 1 / (1 + np.exp(-scores[label]))
        else:
            scores[label] = np.exp(scores[label] - best)
            total += scores[label]
    # The document counts once for each of its labels.
    factor = len(true_labels) / (1.0 if one_against_rest else total)
    for label in range(len(scores)):
        scores[label] *= factor
    for label in true_labels:
        scores[label] -= 1
    count = 0
    for group in range(0, len(scores), LANES):
        is_wrong = False
        for label in range(group, min(group + LANES, len(scores))):
            matters = abs(scores[label]) >= negligible
            errors[label] = scores[label] * matters
            is_wrong |= matters
        groups[count] = group
        count += is_wrong
    return count


@kernel
def _descend(
    documents: Int64s,
    rows: Int32s,
    features: Numbers,
    label_offsets: Int64s,
    true_labels: Int32s,
    offsets: Int64s,
    labels: Numbers,
    ratios: Numbers,
    label_count: int,
    one_against_rest: bool,
    negligible: float,
    rate: np.float32,
    damping: np.float32,
    ones: Numbers,
    scores: Out[Floats],
    errors: Out[Numbers],
    groups: Out[Int64s],
    weights: Out[Numbers],
    squares: Out[Numbers],
) -> None:
    """`weights` holds products of weight and ratio, so that scoring needs no ratios."""
    scaled = len(ratios) > LANES
    ratios = ratios if scaled else ones
    for document in range(len(documents) - 1):
        start, end = np.uint64(documents[document]), np.uint64(documents[document + 1])
        for label in range(len(scores)):
            scores[label] = 0
        for entry in range(start, end):
            if entry + np.uint64(2 * _AHEAD) < len(rows):
                prefetch(offsets, rows[entry + np.uint64(2 * _AHEAD)])
                ahead = offsets[np.uint32(rows[entry + np.uint64(_AHEAD)])]
                prefetch(weights, ahead)
                prefetch(weights, ahead + _CACHE_LINE)
                prefetch(labels, ahead)
            row, feature = np.uint32(rows[entry]), np.float64(features[entry])
            first, stop = offsets[row], offsets[row + np.uint32(1)]
            if stop - first == label_count:
                for label in range(0, label_count, LANES):
                    _add_lanes(scores, label, weights, first + label, feature)
            else:
                for cell in range(np.uint64(first), np.uint64(stop)):
                    scores[labels[cell]] += feature * weights[cell]

        true = true_labels[label_offsets[document] : label_offsets[document + 1]]
        count = _find_errors(
            scores[:label_count], true, one_against_rest, negligible, errors, groups
        )
        if not count:
            continue
        for entry in range(start, end):
            if entry + np.uint64(_AHEAD) < len(rows):
                ahead = offsets[np.uint32(rows[entry + np.uint64(_AHEAD)])]
                prefetch(squares, ahead)
                prefetch(squares, ahead + _CACHE_LINE)
            row, value = np.uint32(rows[entry]), features[entry]
            first, stop = offsets[row], offsets[row + np.uint32(1)]
            if stop - first == label_count:
                for label in groups[:count]:
                    at = first + label
                    _step_lanes(
                        errors,
                        label,
                        ratios,
                        at * scaled,
                        weights,
                        squares,
                        at,
                        value,
                        rate,
                        damping,
                    )
                continue
            for cell in range(np.uint64(first), np.uint64(stop)):
                if errors[labels[cell]]:
                    ratio = ratios[cell * np.uint64(scaled)]
                    gradient = errors[labels[cell]] * value * ratio
                    squares[cell] += gradient * gradient
                    weights[cell] -= rate * ratio * gradient / np.sqrt(damping + squares[cell])
