#include "inspect/run.h"

#include <fmt/core.h>

#include <cmath>
#include <deque>

#include "common/console.h"
#include "common/npy.h"
#include "core/convert.h"
#include "core/shape.h"
#include "inspect/classes.h"
#include "inspect/tiles.h"

namespace dunnock::tools {
namespace {

std::optional<RunOutput::Statistics> statistics_of(const Mat& tensor) {
    if (tensor.empty()) return std::nullopt;
    const Mat floats = converted(tensor);
    RunOutput::Statistics all{INFINITY, -INFINITY, 0};
    for (const double value : elements(floats)) {
        if (std::isnan(value)) return {{NAN, NAN, NAN}};
        all = {std::min(all.min, value), std::max(all.max, value), all.mean + value};
    }
    all.mean /= static_cast<double>(elements(floats).size());
    return all;
}

class Run {
public:
    explicit Run(const RunRequest& request) : request_(request) {
        net_.opt = request.option;
        load_net(net_, request.model);
        sources_ = assign_files(net_, request.inputs.files, net_.input_indexes(), "input");
        targets_ = assign_files(net_, request.outputs, net_.output_indexes(), "output");
        std::vector<std::string> read = files_read(net_, request.model, request.inputs);
        read.push_back(request.labels);
        for (const auto& [blob, path] : targets_) {
            if (!is_input_file(path)) throw UsageError(format("'{}' must end in .npy, .png, .jpg or .jpeg", path));
            files_.emplace_back(path, read);
        }
        if (targets_.empty()) {
            for (const int blob : net_.output_indexes()) targets_.push_back({blob, ""});
        }
        for (const auto& [blob, path] : targets_) outputs_.push_back({blob_name(net_, blob), path, {}, {}, {}});
    }

    std::vector<RunOutput> finish() {
        postprocess_.range = request_.range;
        const bool draws = std::ranges::any_of(targets_, is_picture_file, &BlobFile::path);
        if ((draws || request_.tile > 0) && !sources_.empty()) read_first_picture();
        if (!run_image_to_image()) run_whole();
        for (OutputFile& file : files_) file.commit();
        return std::move(outputs_);
    }

private:
    void read_first_picture() {
        const auto& [blob, path] = sources_[0];
        const std::string bytes = read_file(path);
        try {
            picture_ = decode_picture(bytes);
        } catch (...) {
            rethrow_with(path);
        }
        const std::vector<int>& inputs = net_.input_indexes();
        std::vector<Mat> declared = declared_shapes(net_, request_.model);
        declared.emplace_back();  // for a blob that is not an input
        const Mat& shape = declared[std::ranges::find(inputs, blob) - inputs.begin()];
        if (picture_) postprocess_.input = request_.inputs.preprocess.settled(*picture_, shape);
    }

    // Such a model takes the picture at its own size, whatever the graph says.
    bool run_image_to_image() {
        const bool one_to_one = picture_ && sources_.size() == 1 && files_.size() == 1;
        const auto geometry =
            one_to_one ? Geometry::of(net_, sources_[0].blob, targets_[0].blob, channels_of(postprocess_.input.pixel))
                       : std::nullopt;
        if (!geometry && request_.tile > 0) {
            throw UsageError(one_to_one
                                 ? "--tile needs a model that takes any size, and gives an image that grows with it"
                                 : "--tile needs one image as the input, and one --output");
        }
        if (!geometry || !picture_) return false;
        if (const Preprocess& asked = request_.inputs.preprocess; asked.w > 0) {
            picture_ = picture_->resized(asked.w, asked.h);
        }
        const TiledRun run{net_, sources_[0].blob, targets_[0].blob, *geometry, request_.tile, request_.overlap};
        if (is_picture_file(targets_[0].path)) {
            const Picture result = run.picture(*picture_, postprocess_, has_extension(targets_[0].path, ".png"));
            outputs_[0].shape = Mat(result.w, result.h, result.channels, nullptr);
            write_picture(result, files_[0]);
        } else {
            deliver({run.tensor(*picture_, postprocess_.input)});
        }
        return true;
    }

    void run_whole() {
        Extractor extractor = fed_extractor(net_, load_inputs(net_, request_.model, request_.inputs));
        std::vector<Mat> values(targets_.size());
        for (std::size_t i = 0; i < values.size(); ++i) check(extractor.extract(targets_[i].blob, values[i]));
        deliver(values);
    }

    void deliver(const std::vector<Mat>& values) {
        rank_classes(request_, values, outputs_);
        for (std::size_t i = 0; i < values.size(); ++i) {
            outputs_[i].shape = values[i].shape();
            outputs_[i].statistics = statistics_of(values[i]);
            if (files_.empty()) continue;
            if (is_picture_file(files_[i].path())) {
                write_picture(to_picture(values[i], postprocess_), files_[i]);
            } else {
                write_npy(values[i], files_[i]);
            }
        }
    }

    const RunRequest& request_;
    Net net_;
    std::vector<BlobFile> sources_, targets_;
    std::deque<OutputFile> files_;  // none, or one for each target
    std::vector<RunOutput> outputs_;
    std::optional<Picture> picture_;
    Postprocess postprocess_;
};

}  // namespace

std::vector<RunOutput> run_model(const RunRequest& request) { return Run(request).finish(); }

void print_outputs(const std::vector<RunOutput>& outputs) {
    for (const RunOutput& output : outputs) {
        fmt::print("{} {}", output.name, output.shape.dims == 0 ? "is empty" : to_text(Shape::of(output.shape)));
        if (const auto& all = output.statistics) {
            fmt::print("  min {:.4g}  max {:.4g}  mean {:.4g}", all->min, all->max, all->mean);
        }
        fmt::print("{}{}\n", output.file.empty() ? "" : "  written to ", output.file);
        for (int sample = 0; const std::vector<ClassScore>& top : output.top) {
            if (output.top.size() > 1) fmt::print("sample {}\n", sample++);
            for (const auto& [index, score, label] : top) {
                fmt::print("{:>7} {:>9.4f}{}{}\n", index, score, label.empty() ? "" : "  ", label);
            }
        }
    }
}

}  // namespace dunnock::tools
