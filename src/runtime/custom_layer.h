#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dunnock/layer.h"
#include "model/loader.h"

namespace dunnock {

struct CustomType {
    std::string name;  // empty when it was registered by a custom index
    int index = -1;
    layer_creator_func creator = nullptr;
    layer_destroyer_func destroyer = nullptr;
    void* userdata = nullptr;
};

// An application's Layer as the rest of the engine sees it.
class CustomOperator final : public HostOperator {
public:
    CustomOperator(const CustomType& type, const LayerLine& line);
    ~CustomOperator() override;

    Layer& layer() const { return *layer_; }
    void create_pipeline(const Option& opt);

private:
    void load_param(const ParamDict& params) override;
    void load_model(WeightReader& weights) override;
    Arity arity() const override { return {0, Arity::any, 0, Arity::any}; }
    bool accepts(int /*input*/, DataType /*type*/) const override { return true; }
    bool accepts_empty(int /*input*/) const override { return true; }
    bool sees_batch() const override { return layer_->support_batch; }
    void infer(std::span<const Shape> /*in*/, std::span<Shape> /*out*/) const override {}
    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override;

    std::shared_ptr<Layer> layer_;
    std::optional<Option> pipeline_;  // what create_pipeline was given
};

// The built-in types, behind those that an application has registered with one Net.
class LayerTypes final : public LayerFactory {
public:
    // The name or the index is filled in from the other.
    void add(CustomType type);
    const CustomType* find(const std::string& name, int index) const;

    bool knows(const LayerLine& line) const override;
    std::unique_ptr<Operator> create(const LayerLine& line) const override;

private:
    std::vector<CustomType> custom_;
    int next_index_ = 0;
};

}  // namespace dunnock
