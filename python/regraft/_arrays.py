"""Tensors to and from NumPy, for the bindings. ONNX's helpers know every element type and its packing."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, numpy_helper


def to_array(dtype: int, shape: list[int], data: bytes, strings: list[bytes]) -> NDArray[Any]:
    if dtype == TensorProto.STRING:
        return numpy_helper.to_array(TensorProto(data_type=dtype, dims=shape, string_data=strings))
    return numpy_helper.to_array(TensorProto(data_type=dtype, dims=shape, raw_data=data)).copy()


def from_array(array: ArrayLike) -> tuple[int, list[int], bytes, list[bytes]]:
    given = np.asarray(array)
    tensor = numpy_helper.from_array(given.astype(given.dtype.newbyteorder("="), copy=False))
    return tensor.data_type, list(tensor.dims), tensor.raw_data, list(tensor.string_data)
