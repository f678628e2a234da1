#include "layers/linear_cases.h"

namespace dunnock::test {
namespace {

// Where computed values are quantised again, one near a tie may take either code, which moves it by 1/127 of the peak.
constexpr float one_int8_step = 1.0F / 127;

TEST(Embed, BackendsAgree) {
    for_seeds(30, [](Draw& draw) {
        const int width = draw.size(), rows = draw.size(), count = width * rows;
        const bool int8 = draw.chance(), bias = draw.chance();
        LayerCase layer("Embed");
        layer.set(0, width).set(1, rows).set(2, bias).set(3, count).set(18, int8);
        layer.tagged(int8 ? draw.codes(count) : draw.weights(count, 1));
        if (bias) layer.raw(draw.mat({width}));
        if (int8) layer.raw(draw.scales(1, 1));
        layer.input(draw.input(draw.shape(draw.integer(1, 3)).as(DataType::int32), 20)).expect_agreement();
    });
}

TEST(Embed, ClampsIndices) {
    LayerCase layer = LayerCase("Embed", "0=1 1=3 3=3").weights({10, 20, 30});
    layer.input(Shape{3}.as(DataType::int32), {-1, 1, 7}).expect({3, 1}, {10, 20, 30});
    layer.set(1, 4).expect_refusal({"is 3", "4 by 1"});
}

TEST(Recurrent, BackendsAgree) {
    for_seeds(100, [](Draw& draw) {
        const int gates = draw.pick({1, 3, 4}), states = gates == 4 ? 2 : 1, direction = draw.integer(0, 2);
        const int passes = direction == 2 ? 2 : 1, inputs = draw.size(), outputs = draw.size();
        const int units = gates == 4 && draw.chance() ? draw.size() : outputs, sums = passes * gates * units;
        const bool int8 = draw.chance(0.3F);
        LayerCase layer(gates == 1 ? "RNN" : gates == 3 ? "GRU" : "LSTM", "", draw.pick({1, 1 + states}));
        layer.set(0, outputs).set(1, sums * inputs).set(2, direction).set(3, units).set(8, int8);
        const auto matrix = [&](std::int64_t columns) {
            return int8 ? draw.codes(sums * columns) : draw.weights(sums * columns, static_cast<int>(columns));
        };
        layer.tagged(matrix(inputs)).tagged(draw.mat({passes, gates == 1 ? 1 : 4, units})).tagged(matrix(outputs));
        if (units != outputs) layer.tagged(draw.weights(std::int64_t{passes} * outputs * units, units));
        if (int8) layer.raw(draw.scales(sums, inputs)).raw(draw.scales(sums, outputs));
        layer.input(draw.input(draw.chance(0.1F) ? Shape{inputs} : Shape{draw.integer(1, 6), inputs}));
        const int given = draw.integer(0, states);
        for (int state = 0; state < given; ++state) {
            const int width = state == 0 ? outputs : units;
            layer.input(draw.input(passes == 1 && draw.chance() ? Shape{width} : Shape{passes, width}));
        }
        layer.expect_agreement(int8 ? one_int8_step : 1e-4F);
    });
}

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

TEST(Recurrent, TheReversePassWritesEachStepInItsOwnRow) {
    LayerCase layer("RNN", "0=1 1=2 2=2", 2);
    layer.weights({1, 1}).weights({0, 0}).weights({0.5F, 0.5F}).input({2, 1}, {1, 0});
    const float first = std::tanh(1.0F), second = std::tanh(first / 2);
    layer.expect({2, 2}, {first, first, second, 0});
    expect_close(layer.outputs()[1], mat({2, 1}, {second, first}));
    LayerCase(layer).input({1}, {0}).expect_refusal({"hidden state", "[2,1]", "[1]"});
    layer.set(2, 3).expect_refusal({"direction", "3"});
}

TEST(Recurrent, GatesComeInNcnnsOrder) {
    LayerCase lstm("LSTM", "0=1 1=4");
    lstm.weights({1, 2, 3, 4})
        .weights({0, 0, 0, 0})
        .weights({0, 0, 0, 0})
        .input({1}, {0.1F})
        .input({1}, {0})
        .input({1}, {5});
    lstm.expect({1, 1}, {sigmoid(0.3F) * std::tanh(sigmoid(0.2F) * 5 + sigmoid(0.1F) * std::tanh(0.4F))});

    LayerCase gru("GRU", "0=1 1=3");
    gru.weights({1, 2, 3}).weights({0, 0, 0.5F, -2}).weights({0, 0, 1}).input({1}, {0.1F}).input({1}, {0.25F});
    gru.expect({1, 1}, {(1 - sigmoid(0.2F)) * std::tanh(0.8F + sigmoid(0.1F) * -1.75F) + sigmoid(0.2F) * 0.25F});
}

void add_mask(Draw& draw, LayerCase& layer, int heads, int queries, int keys) {
    if (draw.chance()) return;
    layer.set(5, 1).input(
        draw.input(draw.pick({Shape{queries, keys}, Shape{heads, queries, keys}, Shape{1, queries, keys}, Shape{keys},
                              Shape{1, keys}, Shape{queries, 1}}),
                   3));
}

TEST(MultiHeadAttention, BackendsAgree) {
    for_seeds(100, [](Draw& draw) {
        const int heads = draw.integer(1, 4), embed = heads * draw.integer(1, 12), data = draw.integer(1, 3);
        const int term = draw.pick({0, 0, 2, draw.block_term()}), queries = draw.size();
        const bool cached = draw.chance();
        const int past = cached ? draw.integer(0, 5) : 0, current = data == 1 ? queries : draw.size();
        std::array<int, 4> widths{0, 0, 0, embed};
        LayerCase layer("MultiHeadAttention", "", cached ? 3 : 1);
        for (int i = 0; i < 3; ++i) {
            widths[i] = i < data ? draw.size() : widths[i - 1];
            if (i < data) layer.input(draw.input({i == 0 ? queries : current, widths[i]}));
        }
        layer.set(0, embed).set(1, heads).set(2, embed * widths[0]).set(3, widths[1]).set(4, widths[2]);
        layer.set(7, cached).set(18, term);
        add_mask(draw, layer, heads, queries, past > 0 && data > 1 ? past : past + current);
        for (int i = 0; cached && i < 2; ++i) layer.input(past > 0 ? draw.input({embed, past}) : Mat());

        const std::array rows{embed, embed, embed, widths[0]};
        for (int i = 0; i < 4; ++i) {
            const int count = rows[i] * widths[i];
            layer.tagged(term == 0   ? draw.weights(count, widths[i])
                         : term == 2 ? draw.codes(count)
                                     : draw.block_codes(term, rows[i], widths[i]));
            layer.raw(draw.mat({rows[i]}));
        }
        for (int i = 0; term != 0 && i < 4; ++i) {
            layer.raw(term == 2 ? draw.scales(i < 3 ? embed : 1, widths[i])
                                : draw.block_scales(term, rows[i], widths[i]));
        }
        for (int i = 0; term / 10 % 10 == 1 && i < 4; ++i) layer.raw(draw.mat({widths[i]}, 0.5F, 2));
        layer.expect_agreement(term == 2 ? one_int8_step : 1e-4F);
    });
}

TEST(MultiHeadAttention, OnlySelfAttentionAppendsToItsCache) {
    // With a scale of 0 every key weighs the same.
    LayerCase layer("MultiHeadAttention", "0=1 2=1 6=0.0 7=1", 3);
    for (const float weight : {1.0F, 2.0F, 3.0F, 10.0F}) layer.weights({weight}).floats({0});
    layer.input({1}, {1});
    LayerCase(layer).input(Mat()).input(Mat()).expect({1, 1}, {30});

    const LayerCase self = LayerCase(layer).input({1, 2}, {0, 0}).input({1, 2}, {4, 5});
    self.expect({1, 1}, {40});
    expect_close(self.outputs()[1], mat({1, 3}, {0, 0, 2}));
    expect_close(self.outputs()[2], mat({1, 3}, {4, 5, 3}));

    const LayerCase cross = LayerCase(layer).input({1}, {1}).input({1, 2}, {0, 0}).input({1, 2}, {4, 5});
    cross.expect({1, 1}, {45});
    expect_close(cross.outputs()[2], mat({1, 2}, {4, 5}));

    LayerCase(layer).input({1, 2}, {0, 0}).input(Mat()).expect_refusal({"3 keys", "1 values"});
    LayerCase(layer).input({2, 1}, {0, 0}).input({2, 1}, {0, 0}).expect_refusal({"[1,positions]", "[2,1]"});
    LayerCase(self).set(1, 2).expect_refusal({"embed_dim 1", "2 heads"});
}

TEST(SDPA, BackendsAgree) {
    for_seeds(80, [](Draw& draw) {
        const int groups = draw.integer(1, 3), heads = groups * draw.integer(1, 3);
        const int queries = draw.size(), keys = draw.size();
        const std::array widths{draw.size(), draw.size()};
        const bool cached = draw.chance(), int8 = draw.chance(0.3F);
        const int past = cached ? draw.integer(0, 5) : 0;
        LayerCase layer("SDPA", "", cached ? 3 : 1);
        const auto add = [&](int count, int positions, int width) {
            layer.input(
                draw.input(count == 1 && draw.chance() ? Shape{positions, width} : Shape{count, positions, width}));
        };
        add(heads, queries, widths[0]);
        for (const int width : widths) add(groups, keys, width);
        add_mask(draw, layer, heads, queries, past + keys);
        for (int i = 0; cached && i < 2; ++i) past > 0 ? add(groups, past, widths[i]) : void(layer.input(Mat()));
        layer.set(6, draw.pick({0.0F, 0.4F}))
            .set(7, cached)
            .set(18, int8)
            .expect_agreement(int8 ? one_int8_step : 1e-4F);
    });
}

TEST(SDPA, NeighbouringHeadsShareAKey) {
    const LayerCase layer = LayerCase("SDPA", "5=1").input({4, 1, 1}, {0, 0, 0, std::log(3.0F)});
    const LayerCase fed = LayerCase(layer).input({2, 2, 1}, {0, 0, 0, 1}).input({2, 2, 1}, {1, 3, 10, 50});
    LayerCase(fed).input({1, 2}, {0, 0}).expect({4, 1, 1}, {2, 2, 30, 40});
    LayerCase(fed).input({1, 2}, {0, -INFINITY}).expect({4, 1, 1}, {1, 1, 10, 10});
    LayerCase(fed).input({1, 3}, {0, 0, 0}).expect_refusal({"mask", "[1,2]", "[1,3]"});
    LayerCase(fed).input({2, 1, 1}, {0, 0}).expect_refusal({"4 heads", "[2,1,1]"});
    LayerCase(layer)
        .input({3, 1, 1}, {0, 0, 0})
        .input({3, 1, 1}, {0, 0, 0})
        .input({1}, {0})
        .expect_refusal({"4 query heads", "3 key heads"});
}

TEST(RotaryEmbed, BackendsAgree) {
    for_seeds(40, [](Draw& draw) {
        const Shape half = draw.shape(draw.integer(1, 4), 9);
        LayerCase layer =
            LayerCase("RotaryEmbed").set(0, draw.chance()).input(draw.input(half.with(-1, std::int64_t{2} * half.w())));
        for (int i = 0; i < 2; ++i) {
            const Shape table{half.h() + draw.integer(0, 2), half.w() + draw.pick({0, half.w()})};
            layer.input(draw.input(draw.chance() ? table : table.inserting(0, 2)));
        }
        layer.expect_agreement();
    });
}

TEST(RotaryEmbed, PairsHalvesOrNeighbours) {
    LayerCase layer = LayerCase("RotaryEmbed").input({1, 4}, {1, 2, 3, 4}).input({1, 2}, {0, 1}).input({1, 2}, {1, 0});
    layer.expect({1, 4}, {-3, 2, 1, 4});
    layer.set(0, 1).expect({1, 4}, {-2, 1, 3, 4});
    LayerCase("RotaryEmbed").input({3}, {1, 2, 3}).input({1}, {1}).input({1}, {0}).expect_refusal({"odd"});
    LayerCase("RotaryEmbed")
        .input({2, 2}, {1, 2, 3, 4})
        .input({1}, {1})
        .input({1}, {0})
        .expect_refusal({"[2,1]", "[1]"});
}

}  // namespace
}  // namespace dunnock::test
