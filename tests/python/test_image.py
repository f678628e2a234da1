"""The image functions, against the ncnn wheel's."""

import gc

import ncnn
import numpy as np
import pytest

import dunnock

TYPES = [name for name in ncnn.Mat.PixelType.__members__ if "MASK" not in name and "SHIFT" not in name]
RGB, BGR = dunnock.Mat.PixelType.PIXEL_RGB, dunnock.Mat.PixelType.PIXEL_BGR
MEAN, NORM = [104.3, 117.0, 123.7], [0.017, 1 / 255, 0.3]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def floats(*shape):
    return np.random.default_rng(1).uniform(-100, 100, shape).astype(np.float32)


def test_the_enums_have_ncnns_values():
    for theirs, ours in (ncnn.Mat.PixelType, dunnock.Mat.PixelType), (ncnn.BorderType, dunnock.BorderType):
        assert all(ours[name] == int(value) for name, value in theirs.__members__.items())


@pytest.mark.parametrize("name", TYPES)
def test_from_pixels_gives_ncnns_bytes(name):
    source = name.removeprefix("PIXEL_").split("2")[0]
    channels, random = 1 if source == "GRAY" else len(source), np.random.default_rng(TYPES.index(name))
    for seed, longest in enumerate([3, 20, 70, 300, 2100]):
        w, h, target_w, target_h = (int(random.integers(2, side + 1)) for side in (longest, 40, longest, 40))
        if seed % 2:
            w, h, target_w, target_h = h, w, target_h, target_w
        stride, size = w * channels + 7, (target_w, target_h)
        pixels, roi = noise(h * stride, seed=seed), (w // 3, h // 4, max(w // 2, 2), max(h // 2, 2))
        for function, rest in ("", ()), ("_resize", size), ("_roi", roi), ("_roi_resize", roi + size):
            for arguments in (w, h, *rest), (w, h, stride, *rest):
                got, want = (
                    getattr(module.Mat, "from_pixels" + function)(
                        pixels, getattr(module.Mat.PixelType, name), *arguments
                    )
                    for module in (dunnock, ncnn)
                )
                np.testing.assert_array_equal(got.numpy(), want.numpy(), err_msg=f"{function} {arguments}")


@pytest.mark.parametrize(
    ("function", "shape", "arguments", "tolerance"),
    [
        *(
            ("copy_make_border", shape, (1, 2, 3, 4, kind, 1.5), 0)
            for kind in range(3)
            for shape in [(6, 9), (3, 6, 9)]
        ),
        ("copy_make_border", (9,), (1, 2, 3, 4, 0, 1.5), 0),
        ("copy_make_border_3d", (3, 6, 9), (1, 2, 3, 4, 2, 1, 0, 1.5), 0),
        ("copy_make_border_3d", (2, 3, 6, 9), (1, 2, 3, 4, 2, 1, 1, 0), 0),
        ("copy_cut_border", (3, 6, 9), (1, 2, 3, 4), 0),
        ("resize_nearest", (3, 21, 34), (50, 13), 0),
        ("resize_bilinear", (3, 21, 34), (50, 13), 1e-4),
        ("resize_bicubic", (3, 21, 34), (50, 13), 1e-3),
        ("convert_packing", (3, 6, 9), (1,), 0),
        ("flatten", (3, 5, 9), (), 0),
        ("cast_float32_to_float16", (3, 8, 16), (), 0),
    ],
)
def test_both_forms_of_a_mat_function_give_ncnns_values(function, shape, arguments, tolerance):
    array, option, target = floats(*shape), ncnn.Option(), dunnock.Mat()
    option.use_packing_layout = False
    want = getattr(ncnn, function)(ncnn.Mat(array).clone(), *arguments, option)
    assert getattr(dunnock, function)(dunnock.Mat(array), target, *arguments, opt=dunnock.Option()) is None
    for got in target, getattr(dunnock, function)(dunnock.Mat(array), *arguments):
        np.testing.assert_allclose(got.numpy(), want.numpy(), rtol=0, atol=tolerance)


def test_narrowing_and_widening_give_ncnns_values():
    array, scales = floats(3, 8, 16), np.float32([0.5, 1, 2])
    short = (array.view(np.uint32) & 0xFFFF0000).view(np.float32)  # ncnn's rounding depends on the processor

    def results(module):
        mat = module.Mat(array).clone()
        return [
            module.cast_int8_to_float32(module.quantize_to_int8(mat, module.Mat(scales).clone())),
            module.cast_float16_to_float32(module.cast_float32_to_float16(mat)),
            module.cast_bfloat16_to_float32(module.cast_float32_to_bfloat16(module.Mat(short).clone())),
        ]

    for got, want in zip(results(dunnock), results(ncnn), strict=True):
        np.testing.assert_array_equal(got.numpy(), want.numpy())


def ncnn_chain(rgb, place, side):
    rgb = np.ascontiguousarray(rgb)
    mat = ncnn.Mat.from_pixels_resize(rgb, ncnn.Mat.PixelType.PIXEL_RGB, rgb.shape[1], rgb.shape[0], place.w, place.h)
    margins = place.top, side - place.h - place.top, place.left, side - place.w - place.left
    mat = ncnn.copy_make_border(mat, *margins, ncnn.BorderType.BORDER_CONSTANT, 114.0)
    mat.substract_mean_normalize(MEAN, NORM)
    return np.array(mat)


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (8, 1), (3, 2), (6, 3)])
def test_letterbox_gives_what_ncnns_chain_gives(orientation, turns):
    w, h = 206, 118
    frame = noise(h * 3 // 2, w)
    y, v, u = frame[:h], frame[h:, 0::2], frame[h:, 1::2]
    luma, (du, dv) = 64 * y.astype(int), (plane.repeat(2, 0).repeat(2, 1).astype(int) - 128 for plane in (u, v))
    rgb = (np.dstack([luma + 90 * dv, luma - 46 * dv - 22 * du, luma + 113 * du]) >> 6).clip(0, 255).astype(np.uint8)
    for image in (
        dunnock.Image.nv21(frame, w, h),
        dunnock.Image.nv12(y.tobytes() + np.dstack([u, v]).tobytes(), w, h),
        dunnock.Image.yuv420(y, u, v, w, h),
        dunnock.Image.yuv420(y, frame[h:].ravel()[1:], frame[h:].ravel()[:-1], w, h, w, w, 2),
        dunnock.Image.pixels(rgb, RGB),
        dunnock.Image.pixels(rgb[..., ::-1], BGR),
    ):
        tensor, place = dunnock.letterbox(image, 96, 96, orientation=orientation, mean=MEAN, norm=NORM)
        # Within the last bit of a product, which only some processors fuse with the sum.
        np.testing.assert_allclose(tensor.numpy(), ncnn_chain(np.rot90(rgb, turns), place, 96), rtol=0, atol=1e-5)
        assert (place.w, place.h) == ((55, 96) if turns % 2 else (96, 55))
        assert place.to_stored((place.left, place.top, 96, 96)) == (0, 0, w, h)
        assert place.to_upright(np.float32([0, 0, 96, 96]))[2:] == (place.upright_w, place.upright_h)


def test_a_cropped_array_is_read_by_its_strides():
    crop = noise(9, 12, 3)[2:7, 3:9]
    for mat in dunnock.Mat.from_pixels(crop, RGB, 6, 5), dunnock.Mat.from_pixels(crop, RGB, 6, 5, np.int64(36)):
        np.testing.assert_array_equal(mat.numpy(), crop.transpose(2, 0, 1))


def test_results_keep_their_sources_alive():
    flat, image = dunnock.flatten(floats(300, 400)), dunnock.Image.pixels(noise(300, 400, 3), RGB)
    gc.collect()
    np.zeros((300, 400, 4), np.uint8).fill(1)
    np.testing.assert_array_equal(flat.numpy(), floats(300, 400).ravel())
    np.testing.assert_array_equal(dunnock.letterbox(image, 400, 300)[0].numpy(), noise(300, 400, 3).transpose(2, 0, 1))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: dunnock.Mat.from_pixels(bytes(11), RGB, 2, 2), "needs 12 bytes, but the buffer has 11"),
        (lambda: dunnock.Mat.from_pixels_resize(bytes(12), RGB, 2, 2, 7, 4, 4), "needs 13 bytes"),
        (lambda: dunnock.Mat.from_pixels(bytes(12), RGB, 2, 2, -6), "negative"),
        (lambda: dunnock.Mat.from_pixels(floats(2, 2, 3), RGB, 2, 2), "pixels are bytes"),
        (lambda: dunnock.Mat.from_pixels(noise(4, 4, 3)[:, ::2], RGB, 2, 4, 12), "dense rows"),
        (lambda: dunnock.Mat.from_pixels(noise(4, 4, 3)[:, 2:], RGB, 3, 4, 12), "needs 45 bytes"),
        (lambda: dunnock.Mat.from_pixels(bytes(12), 9, 2, 2), "PixelType"),
        (lambda: dunnock.Mat.from_pixels_roi(bytes(12), RGB, 2, 2, 1, 1, 2, 1), "not within"),
        (lambda: dunnock.Image.pixels(noise(4, 4, 4), RGB), r"shape \(h, w, 3\)"),
        (lambda: dunnock.Image.nv21(bytes(23), 4, 4), "needs 24 bytes"),
        (lambda: dunnock.Image.nv12(bytes(16), 3, 3), "needs 17 bytes"),
        (lambda: dunnock.Image.yuv420(bytes(16), bytes(7), bytes(6), 4, 4, 4, 4, 2), "V plane needs 7"),
        (lambda: dunnock.letterbox(dunnock.Image.nv21(bytes(24), 4, 4), 8, 8, mean=[1]), "3 channels"),
        (lambda: dunnock.letterbox(dunnock.Image.nv21(bytes(24), 4, 4), 8, 8, orientation=90), "from 1 to 8"),
        (lambda: dunnock.copy_cut_border(floats(2, 2), 1, 1, 0, 0), "cannot be cut"),
    ],
)
def test_bad_arguments_raise(call, words):
    with pytest.raises(dunnock.Error, match=words):
        call()
