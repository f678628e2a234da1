#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/preprocess.h"
#include "dunnock/extractor.h"

namespace dunnock::tools {

// Inputs for a model, which stay in their files until they are used.
class Samples {
public:
    // One source for each input, in order: a folder, a text file that lists paths, or one picture or array.
    Samples(const std::vector<std::string>& sources, Preprocess preprocess, const ModelPaths& model);

    int size() const { return files_.empty() ? 0 : static_cast<int>(files_[0].size()); }
    std::vector<std::string> files() const;

    // Feeds at most `limit` samples, evenly spread, each to a new Extractor of every net. A failure names the file.
    void for_each(const std::string& title, int limit, const std::vector<const Net*>& nets,
                  const std::function<void(std::vector<Extractor>&)>& use) const;

private:
    std::vector<std::vector<std::string>> files_;  // for each input
    std::vector<std::string> inputs_;
    std::vector<Mat> shapes_;
    Preprocess preprocess_;
};

}  // namespace dunnock::tools
