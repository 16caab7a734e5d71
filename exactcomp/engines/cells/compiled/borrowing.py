"""A Numba type for arrays that Python keeps alive during a call, so that compiled code need not count references.

The searches pass named tuples of arrays between small functions, and counting references to each array made them 60%
slower. The type is defined through `numba.extending`, and no other user of Numba is affected by it.
"""

from typing import Any

from numba import typeof, types
from numba.core import cgutils
from numba.extending import NativeValue, models, register_model, typeof_impl, unbox


class BorrowedArray(types.Array):  # type: ignore[misc]
    """An array that does not own its memory, like one from `numba.carray`. It must not be returned to Python."""


class _BorrowedArrayModel(models.ArrayModel):  # type: ignore[misc]
    def traverse(self, builder: Any) -> list[Any]:
        """The fields whose references are counted: none."""
        return []


def borrow_arrays_of(*classes: type) -> None:
    """Let compiled code borrow the arrays in these classes of named tuples."""
    for named_tuple in classes:
        typeof_impl.register(named_tuple, _type_of_tuple)


def _type_of_tuple(fields: tuple[Any, ...], _: Any) -> Any:
    owning = map(typeof, fields)
    borrowed = [BorrowedArray(t.dtype, t.ndim, t.layout) if isinstance(t, types.Array) else t for t in owning]
    return types.NamedTuple(borrowed, type(fields))


def _unbox(borrowed: BorrowedArray, array: Any, c: Any) -> Any:
    """Convert the array as usual, and then give up the reference that this took."""
    owning = types.Array(borrowed.dtype, borrowed.ndim, borrowed.layout)
    native = c.unbox(owning, array)
    c.context.nrt.decref(c.builder, owning, native.value)
    copy = cgutils.alloca_once_value(c.builder, native.value)
    fields = cgutils.create_struct_proxy(owning)(c.context, c.builder, ref=copy)
    fields.meminfo = cgutils.get_null_value(fields.meminfo.type)
    return NativeValue(c.builder.load(copy), is_error=native.is_error)


register_model(BorrowedArray)(_BorrowedArrayModel)
unbox(BorrowedArray)(_unbox)
