import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from dunnock import Error, Mat
from models import f32, sample


def test_extents_are_innermost_first():
    for mat in (Mat(5, 4, 3, 2), Mat((5, 4, 3, 2)), Mat(np.int64(5), 4, 3, 2), Mat(sample(2, 3, 4, 5))):
        assert (mat.dims, mat.w, mat.h, mat.d, mat.c, len(mat), mat.total()) == (4, 5, 4, 3, 2, 5, 120)
    assert Mat(3, elemsize=2).numpy().dtype == np.float16
    for empty in (Mat(), Mat(0), Mat(np.zeros((0, 3))), Mat(3).shape()):
        assert empty.empty()
        assert np.array(empty).shape == (0,)


@pytest.mark.parametrize(
    ("given", "held"),
    [(given, "f4") for given in ("f4", ">f4", "f8", "g", "?", "u1", "i2", "u2")]
    + [(given, "i4") for given in ("i4", ">i4", "i8", "u4", "u8")]
    + [("i1", "i1"), ("f2", "f2"), (">f2", "f2"), (np.dtype("f4").newbyteorder("<"), "f4")],
)
def test_types_convert_by_value(given, held):
    array = np.array([[0, 1, 100]]).astype(given)
    assert_array_equal(np.array(Mat(array)), array.astype(held), strict=True)


def test_every_layout_gives_the_same_values():
    x = sample(4, 5, 6)
    unaligned = np.frombuffer(bytearray(b"." + x.tobytes()), np.float32, offset=1)
    for array in (x.transpose(2, 0, 1), x[::-1, 1::2], np.asfortranarray(x), np.broadcast_to(x[0], x.shape), unaligned):
        assert_array_equal(np.array(Mat(array)), array, strict=True)
    assert_array_equal(np.array(Mat(np.array(2.5))), f32(2.5), strict=True)


def test_a_dense_array_is_shared_and_a_read_only_one_is_protected():
    x = f32(1, 2)
    assert np.shares_memory(Mat(x).numpy(), x)
    assert not np.shares_memory(Mat(x).clone().numpy(), x)
    x.flags.writeable = False
    Mat(x).fill(0)
    assert_array_equal(x, f32(1, 2))


def test_memory_lives_as_long_as_any_view_of_it():
    x = f32([[1, 2]], [[3, 4]])
    alive = weakref.ref(x)
    mat = Mat(x).channel(1).reshape(2)
    view = np.asarray(mat)
    del x
    mat.release()
    gc.collect()
    assert alive() is not None
    assert_array_equal(view, f32(3, 4))
    del view
    assert alive() is None


@pytest.mark.parametrize("axis", [0, 2, -1])
def test_any_axis_can_be_the_batch(axis):
    x = sample(2, 3, 4, 5, 6)
    mat = Mat(x, batch_index=axis)
    assert (mat.n, mat.dims) == (x.shape[axis], 4)
    assert_array_equal(mat.numpy(batch_index=axis), x)
    assert_array_equal(np.array(mat), np.moveaxis(x, axis, 0))
    assert_array_equal(np.array(mat.batch(1)), x.take(1, axis))
    assert Mat(x[:1], 0).numpy(batch_index=0).shape == x[:1].shape


def test_elements_rows_and_normalising():
    mat = Mat(f32([[10, 20]], [[30, 40]]))
    mat.substract_mean_normalize([10, 20], [0.5, 2])
    mat[0] = 7
    assert [mat[i] for i in range(4)] == [7, 5, 20, 40]
    assert mat.channel(1).row(0).tolist() == [20, 40]
    assert Mat(f32(1)).numpy(format="i")[0] == 0x3F800000


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        (lambda: Mat(np.array([1 << 31])), Error, "2147483648"),
        (lambda: Mat(np.array([1j])), Error, "complex"),
        (lambda: Mat(None), Error, "object"),
        (lambda: Mat(sample(1, 1, 1, 1, 1)), Error, "5 axes"),
        (lambda: Mat(sample(2, 2), batch_index=2), Error, "batch_index"),
        (lambda: Mat(-1), Error, "-1"),
        (lambda: Mat(1 << 70), Error, "extent"),
        (lambda: Mat(1 << 20, 1 << 20), Error, "limit"),
        (lambda: Mat(4, elemsize=8), Error, "elemsize"),
        (lambda: Mat([1, 2]), TypeError, "list"),
        (lambda: Mat(6).reshape(4), Error, r"\[6\].*\[4\]"),
        (lambda: Mat(1, 1, 3).substract_mean_normalize([1], []), Error, "3 channels"),
        (lambda: Mat(2).numpy("d"), Error, "4 bytes"),
        (lambda: Mat(2)[2], IndexError, "2"),
        (lambda: Mat(2).shape()[0], IndexError, "0"),
        (lambda: Mat(2).channel(1), IndexError, "outside"),
    ],
)
def test_mistakes_are_named(mistake, kind, words):
    with pytest.raises(kind, match=words):
        mistake()
