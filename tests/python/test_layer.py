import gc
import sys
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dunnock
from dunnock import Error, Layer, Mat
from models import f32, graph, run, tagged


class Affine(Layer):
    def __init__(self):
        super().__init__()
        self.one_blob_only = True

    def load_param(self, params):
        self.shift = params.get(0, 0.0)

    def load_model(self, weights):
        self.weights = weights
        self.scale = np.array(weights.load(1, 0))

    def forward(self, bottom, top, opt):
        top.clone_from(np.array(bottom) * self.scale + self.shift)
        return 0


def test_a_layer_gets_its_parameters_and_weights(net, load):
    destroyed = []
    for index in range(50):
        net.register_custom_layer(f"Affine{index}", Affine, destroyed.append)
    load("Affine49 a 1 1 x h 0=1", "ReLU r 1 1 h y", weights=tagged([2]))
    assert_array_equal(run(net, f32(-3, 3)), f32(0, 7))
    layer = net.layers()[1]
    assert (layer.name, layer.bottoms, layer.shift) == ("a", [0], 1)
    with pytest.raises(Error, match="only valid during load_model"):
        layer.weights.load(1, 0)
    net.clear()
    assert destroyed == [layer]


def test_lists_of_blobs_and_in_place_work_leave_the_input_alone(net, load):
    class Halves(Layer):
        def forward(self, bottoms, tops, opt):
            x = np.asarray(bottoms[0])
            x *= 2
            tops[0] = x[:1]
            tops[1].clone_from(x[1:])

    class Negate(Layer):
        one_blob_only = True

        def forward_inplace(self, blob, opt):
            blob.numpy()[:] *= -1

    net.register_custom_layer("Halves", Halves)
    net.register_custom_layer(dunnock.layer_to_index("ReLU"), Negate)
    load("Halves h 1 2 x a b", "ReLU r 1 1 x c", "Concat all 3 1 b a c y")
    x = f32(1, 2)
    assert_array_equal(run(net, x), f32(4, 2, -1, -2))
    assert_array_equal(x, f32(1, 2))


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        (lambda extractor: 1 / 0, Error, "'c'.*ZeroDivisionError"),
        (lambda extractor: -3, Error, "returned -3"),
        (lambda extractor: f32(1), Error, "ndarray"),
        (lambda extractor: extractor.extract("y"), Error, "inside its own call"),
        (lambda extractor: sys.exit(3), SystemExit, "3"),
    ],
)
def test_a_failing_forward_raises(net, load, body, kind, words):
    class Failing(Layer):
        def forward(self, bottoms, tops, opt):
            return body(extractor)

    net.register_custom_layer("Failing", Failing)
    extractor = load("Failing c 1 1 x y").create_extractor()
    extractor.input("x", f32(1))
    with pytest.raises(kind, match=words):
        extractor.extract("y")


def test_a_failing_load_raises(net, load):
    net.register_custom_layer("Affine", Affine)
    with pytest.raises(Error, match="'word'"):
        load("Affine a 1 1 x y 0=word")
    with pytest.raises(Error, match="truncated"):
        load("Affine a 1 1 x y")
    net.register_custom_layer("Affine", object)
    with pytest.raises(Error, match=r"dunnock\.Layer"):
        load("Affine a 1 1 x y")


def test_a_net_in_a_cycle_with_its_creator_is_collected():
    class Application:
        def create(self):
            return Layer()

    application = Application()
    application.net = dunnock.Net()
    application.net.register_custom_layer("Custom", application.create)
    application.net.load_param_mem(graph("Custom c 1 1 x y"))
    alive = weakref.ref(application)
    del application
    gc.collect()
    assert alive() is None


def test_param_dict_gives_the_type_of_the_default():
    params = dunnock.ParamDict()
    for key, value in enumerate([3, 0.5, "text", [1, 2], np.float32(2), 2_000_000_001]):
        params.set(key, value)
    assert [params.get(0, 0.0), params.get(1, 0.0), params.get(2, ""), params.get(4, 0)] == [3, 0.5, "text", 2]
    assert (params.get(5, 0), params.get(6, 9), params.type(6)) == (2_000_000_001, 9, 0)
    assert_array_equal(np.array(params.get(3, Mat())), np.int32([1, 2]), strict=True)
    with pytest.raises(Error, match="whole number"):
        params.get(1, 0)


def test_a_built_in_layer_runs_alone():
    params, opt, out = dunnock.ParamDict(), dunnock.Option(), Mat()
    params.set(0, 1)
    params.set(2, 2)
    layer = dunnock.create_layer("InnerProduct")
    layer.load_param(params)
    layer.load_model(dunnock.ModelBinFromMatArray([f32(2, 3)]))
    layer.forward(Mat(f32(1, 10)), out, opt)
    assert out[0] == 32
    with pytest.raises(Error, match=r"InnerProduct.*3"):
        layer.forward(Mat(f32(1, 2, 3)), out, opt)

    x = f32(0, 0)
    dunnock.create_layer("Sigmoid").forward_inplace(Mat(x), opt)
    assert_allclose(x, 0.5)
    with pytest.raises(Error, match="Nonesuch"):
        dunnock.create_layer("Nonesuch")
