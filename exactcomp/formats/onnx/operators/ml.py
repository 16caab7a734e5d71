"""The scalers and linear models of the domain ai.onnx.ml, which scikit-learn's exporter writes."""

from itertools import combinations
from typing import Any

import numpy as np

from exactcomp.core.errors import InputError
from exactcomp.formats.limits import require_size
from exactcomp.formats.onnx.operators.call import Call, Held, Operator, Value, picked, rearranged
from exactcomp.formats.onnx.operators.smooth import normalised
from exactcomp.formats.onnx.standard import ML

_TRANSFORMS = {"NONE": "Identity", "SOFTMAX": "Softmax", "LOGISTIC": "Sigmoid"}
_NORMS = {"MAX": "ReduceMax", "L1": "ReduceL1", "L2": "ReduceL2"}


def _rows(call: Call, place: int = 0) -> Value:
    return rearranged(call.value(place), np.atleast_2d)


def _choice(call: Call, name: str, choices: dict[str, str]) -> str:
    if call.attributes[name] not in choices:
        raise InputError(f"its {name} is {call.attributes[name]!r}; expected one of {', '.join(choices)}")
    return choices[call.attributes[name]]


def _scaler(call: Call) -> Value:
    centred = call.apply("Sub", call.value(0), call.attributes.get("offset", 0.0))
    return call.apply("Mul", centred, call.attributes.get("scale", 1.0))


def _linear(call: Call) -> Value:
    x = _rows(call)
    weights = np.reshape(call.attributes["coefficients"], (-1, x.shape[-1]))
    if len(weights) != call.attributes.get("targets", len(weights)):
        raise InputError(f"it has coefficients for {len(weights)} targets, and {call.attributes['targets']} targets")
    labels = call.attributes.get("classlabels_ints") or call.attributes.get("classlabels_strings") or []
    transform = _choice(call, "post_transform", _TRANSFORMS)
    if len(weights) == 1 and (len(labels) == 2 or transform != "Identity"):
        raise InputError("it has one score, with two classes or a post_transform; runtimes differ on that")
    return call.apply(transform, call.apply("Gemm", x, weights, call.attributes.get("intercepts", 0.0), transB=1))


def _linear_classifier(call: Call) -> list[Held | None]:
    return [None, _linear(call)]


def _require_linear_kernel(call: Call) -> None:
    settings = call.attributes
    is_raw = settings["post_transform"] == "NONE" and not settings.get("one_class") and not settings.get("prob_a")
    if settings["kernel_type"] != "LINEAR" or not is_raw:
        raise InputError("exactcomp reads it only with a linear kernel, and only its raw scores")


def _svm_scores(call: Call, weights: Any) -> Value:
    """`weights` has a row for each score, and a column for each support vector or, without those, for each input."""
    x = _rows(call)
    if vectors := call.attributes.get("support_vectors"):
        x = call.apply("MatMul", x, np.reshape(vectors, (-1, x.shape[-1])).T)
    return call.apply("Gemm", x, weights, call.attributes["rho"], transB=1)


def _svm_regressor(call: Call) -> Value:
    _require_linear_kernel(call)
    return _svm_scores(call, [call.attributes["coefficients"]])


def _svm_classifier(call: Call) -> list[Held | None]:
    """One score for each pair of classes. A single score s is given as (−s, s)."""
    _require_linear_kernel(call)
    counts = call.attributes["vectors_per_class"]
    coefficients = np.reshape(call.attributes["coefficients"], (len(counts) - 1, sum(counts)))
    require_size([len(counts), coefficients.size])
    owners = np.repeat(np.arange(len(counts)), counts)
    pairs = combinations(range(len(counts)), 2)
    weights = [coefficients[j - 1] * (owners == i) + coefficients[i] * (owners == j) for i, j in pairs]
    scores = _svm_scores(call, weights)
    return [None, call.apply("Mul", scores, [-1.0, 1.0]) if len(counts) == 2 else scores]


def _imputer(call: Call) -> Value:
    x = call.value(0)
    missing = call.attributes["replaced_value_float"]
    if not np.isfinite(missing):  # no real number is missing
        return x
    return call.apply("Where", call.apply("Equal", x, missing), call.attributes["imputed_value_floats"], x)


def _feature_vectorizer(call: Call) -> Value:
    parts = [call.apply("Flatten", _rows(call, place)) for place in range(len(call.inputs))]
    if [part.shape[1] for part in parts] != call.attributes["inputdimensions"]:
        raise InputError("its inputdimensions are not the sizes of its inputs")
    return call.apply("Concat", *parts, axis=1)


def _array_feature_extractor(call: Call) -> Value:
    return picked(_rows(call), call.array(1).ravel(), -1)


_OPERATORS: dict[str, Operator] = {
    "Scaler": _scaler,
    "LinearRegressor": _linear,
    "LinearClassifier": _linear_classifier,
    "SVMRegressor": _svm_regressor,
    "SVMClassifier": _svm_classifier,
    "Normalizer": lambda call: normalised(call, _choice(call, "norm", _NORMS), -1),
    "Binarizer": lambda call: call.apply("Greater", call.value(0), call.attributes["threshold"]),
    "Imputer": _imputer,
    "FeatureVectorizer": _feature_vectorizer,
    "ArrayFeatureExtractor": _array_feature_extractor,
    "ZipMap": lambda call: call.value(0),
}
OPERATORS = {f"{ML}.{name}": operator for name, operator in _OPERATORS.items()}
