#include "common/inputs.h"

#include <fmt/ranges.h>

#include <filesystem>

#include "common/console.h"
#include "common/npy.h"
#include "core/shape.h"
#include "model/spelling.h"
#include "models/values.h"

namespace dunnock::tools {
namespace {

// Whether the first axis is a batch, which ncnn's models do not have.
bool starts_with_batch(const std::vector<int>& extents, const Mat& declared) {
    if (declared.dims != 0) return std::ssize(extents) == declared.dims + 1;
    return extents.size() == 5 || (extents.size() == 4 && extents[0] == 1);
}

// `batched` says that another input has a batch axis, so that one of an unknown rank will have it too.
Shape shape_for(const std::vector<int>& extents, const Mat& declared, bool batched) {
    const bool batch = starts_with_batch(extents, declared) || (batched && declared.dims == 0 && extents.size() > 1);
    Shape shape = Shape(std::span(extents).subspan(batch ? 1 : 0)).as(declared.type);
    if (batch) shape.batch = extents[0];
    require(shape.rank() <= 4, "{} has too many axes: an input has four at most, besides a batch", Shape(extents));
    if (declared.dims == 3 && shape.rank() == 3 && shape.c() != declared.c && shape.w() == declared.c) {
        fail("{} has its channels last, but the model takes them first, as [{},{},{}]", shape, shape[2], shape[0],
             shape[1]);
    }
    return shape;
}

// A picture's tensor, or an array whose shape is yet to be fitted to the input.
struct Content {
    Mat values;
    std::vector<int> extents;  // none for a picture

    Mat fitted(const Mat& declared, bool batched) const {
        return extents.empty() ? values : reshape_part(values, 0, shape_for(extents, declared, batched));
    }
};

template <typename Work>
auto about(const std::string& path, Work work) {
    try {
        return work();
    } catch (const Error&) {
        rethrow_with(path);
    }
}

Content read_content(const std::string& path, const Preprocess& preprocess, const Mat& declared) {
    const std::string bytes = read_file(path);
    return about(path, [&]() -> Content {
        if (const auto picture = decode_picture(bytes)) {
            return {to_tensor(*picture, preprocess.settled(*picture, declared)), {}};
        }
        if (auto array = decode_npy(bytes, declared.type)) return {array->values, std::move(array->extents)};
        require(!bytes.starts_with("PK"), "this is an archive, such as a .npz; save each array with numpy.save");
        fail("expected a PNG, a JPEG or a .npy array");
    });
}

std::string list_blobs(const Net& net, const std::vector<int>& blobs) {
    std::vector<std::string> names;
    for (const int blob : blobs) names.push_back(quote(blob_name(net, blob)));
    return fmt::format("{}", fmt::join(names, ", "));
}

// The blob that a word such as BLOB=FILE names, or -1 for a plain file.
int blob_in(const Net& net, const std::string& word, const std::vector<int>& usual, const char* role) {
    std::error_code ignored;
    const std::string name = word.substr(0, word.find('='));
    if (name == word || std::filesystem::exists(word, ignored)) return -1;
    for (int blob = 0; blob < std::ssize(net.blobs()); ++blob) {
        if (blob_name(net, blob) == name) return blob;
    }
    if (name.find_first_of("/\\") != std::string::npos) return -1;
    throw UsageError(format("no blob is named {}; the model's {}s are {}", quote(name), role, list_blobs(net, usual)));
}

}  // namespace

bool is_input_file(const std::string& path) { return is_picture_file(path) || has_extension(path, ".npy"); }

Mat load_input(const std::string& path, const Preprocess& preprocess, const Mat& declared) {
    const Content content = read_content(path, preprocess, declared);
    return about(path, [&] { return content.fitted(declared, false); });
}

std::string blob_name(const Net& net, int blob) {
    return net.blobs()[blob].name.empty() ? std::to_string(blob) : net.blobs()[blob].name;
}

std::vector<BlobFile> assign_files(const Net& net, const std::vector<std::string>& words,
                                   const std::vector<int>& in_order, const char* role) {
    std::vector<BlobFile> files;
    std::vector<int> free = in_order;
    for (const std::string& word : words) {
        const int blob = blob_in(net, word, in_order, role);
        files.push_back({blob, blob < 0 ? word : word.substr(word.find('=') + 1)});
        std::erase(free, blob);
    }
    for (auto next = free.begin(); BlobFile & file : files) {
        if (file.blob >= 0) continue;
        if (next == free.end()) {
            throw UsageError(format("'{}' is one file too many: the model's {}s are {}", file.path, role,
                                    list_blobs(net, in_order)));
        }
        file.blob = *next++;
    }
    return files;
}

std::optional<std::vector<Feed>> input_shapes(const Net& net, const ModelPaths& paths, const InputRequest& request) {
    const std::vector<Mat> declared = declared_shapes(net, paths);
    const auto& given = request.shapes;
    if (!given.empty() && given.size() != declared.size()) {
        throw UsageError(format("--shape needs one shape for each input ({}), but has {}",
                                list_blobs(net, net.input_indexes()), given.size()));
    }
    bool batched = false;
    for (std::size_t i = 0; i < given.size(); ++i) batched = batched || starts_with_batch(given[i], declared[i]);
    std::vector<Feed> feeds;
    for (std::size_t i = 0; i < declared.size(); ++i) {
        if (given.empty() && declared[i].total() == 0) return std::nullopt;
        feeds.push_back({net.input_indexes()[i],
                         given.empty() ? declared[i] : wrap(shape_for(given[i], declared[i], batched), nullptr)});
    }
    return feeds;
}

namespace {

std::vector<Feed> seeded_inputs(const Net& net, const ModelPaths& paths, const InputRequest& request) {
    auto feeds = input_shapes(net, paths, request);
    if (!feeds) {
        throw UsageError(
            format("the graph does not give the size of each input ({}); add input files, or a --shape "
                   "such as 3,224,224",
                   list_blobs(net, net.input_indexes())));
    }
    for (auto& [blob, value] : *feeds) {
        const bool tokens = value.type == DataType::int32;
        value = tokens ? allocate(Shape::of(value)) : bench::seeded_input(value, value.n);
        if (tokens) value.fill(0);
    }
    return *feeds;
}

}  // namespace

std::vector<Feed> load_inputs(const Net& net, const ModelPaths& paths, const InputRequest& request) {
    if (request.files.empty()) return seeded_inputs(net, paths, request);
    std::vector<Mat> declared(net.blobs().size());
    for (int i = 0; const Mat& shape : declared_shapes(net, paths)) declared[net.input_indexes()[i++]] = shape;
    const std::vector<BlobFile> files = assign_files(net, request.files, net.input_indexes(), "input");
    std::vector<Content> contents;
    bool batched = false, pictures = false;
    for (const auto& [blob, path] : files) {
        if (std::ranges::count(files, blob, &BlobFile::blob) > 1) {
            throw UsageError(format("the input {} is given twice", quote(blob_name(net, blob))));
        }
        const Content& content = contents.emplace_back(read_content(path, request.preprocess, declared[blob]));
        batched = batched || starts_with_batch(content.extents, declared[blob]);
        pictures = pictures || content.extents.empty();
    }
    if (!pictures && request.preprocess != Preprocess()) {
        throw UsageError("--mean, --norm, --size and --pixel are for images; an array is fed as it is");
    }
    std::vector<Feed> feeds;
    for (auto content = contents.begin(); const BlobFile& file : files) {
        feeds.push_back({file.blob, about(file.path, [&] { return content++->fitted(declared[file.blob], batched); })});
    }
    return feeds;
}

std::vector<std::string> files_read(const Net& net, const ModelPaths& paths, const InputRequest& request) {
    std::vector<std::string> files{paths.param, paths.bin};
    for (const BlobFile& file : assign_files(net, request.files, net.input_indexes(), "input"))
        files.push_back(file.path);
    return files;
}

}  // namespace dunnock::tools
