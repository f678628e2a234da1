#include "dunnock/extractor.h"

#include "runtime/session.h"

namespace dunnock {
namespace {

Session& alive(const std::unique_ptr<Session>& session) {
    if (!session)
        throw Error("this Extractor was moved from, or there was no memory to make it", Status::out_of_memory);
    return *session;
}

int blob_named(const Session& session, const char* name) {
    require(name != nullptr, "the blob name is null");
    return session.model().find_blob(name);
}

void extract_one(Session& session, int blob, Mat& out, int type) {
    const Mat result = session.extract({&blob, 1}, type != 0)[0];
    out = type == 0 ? session.widened(result) : result;
}

}  // namespace

Extractor::Extractor(std::shared_ptr<Runtime> runtime, const Option& option) {
    if (runtime) guarded([&] { session_ = std::make_unique<Session>(std::move(runtime), option); });
}

Extractor::Extractor(const Extractor& other) {
    if (other.session_) guarded([&] { session_ = std::make_unique<Session>(*other.session_); });
}

Extractor::Extractor(Extractor&& other) noexcept = default;

Extractor& Extractor::operator=(const Extractor& other) { return *this = Extractor(other); }

Extractor& Extractor::operator=(Extractor&& other) noexcept = default;

Extractor::~Extractor() = default;

Status Extractor::input(const char* name, const Mat& value) {
    return guarded([&] { alive(session_).feed(blob_named(alive(session_), name), value); });
}

Status Extractor::input(int index, const Mat& value) {
    return guarded([&] { alive(session_).feed(index, value); });
}

Status Extractor::extract(const char* name, Mat& out, int type) {
    out.release();
    return guarded([&] { extract_one(alive(session_), blob_named(alive(session_), name), out, type); });
}

Status Extractor::extract(int index, Mat& out, int type) {
    out.release();
    return guarded([&] { extract_one(alive(session_), index, out, type); });
}

Status Extractor::extract(const std::vector<std::string>& names, std::vector<Mat>& out) {
    out.clear();
    return guarded([&] {
        std::vector<int> blobs(names.size());
        std::transform(names.begin(), names.end(), blobs.begin(),
                       [&](const std::string& name) { return alive(session_).model().find_blob(name); });
        std::vector<Mat> results = alive(session_).extract(blobs);
        for (Mat& result : results) result = session_->widened(result);
        out = std::move(results);
    });
}

Status Extractor::input(const char* name, const DeviceMat& value) {
    return guarded([&] { alive(session_).feed(blob_named(alive(session_), name), value); });
}

Status Extractor::input(int index, const DeviceMat& value) {
    return guarded([&] { alive(session_).feed(index, value); });
}

Status Extractor::extract(const char* name, DeviceMat& out) {
    out = {};
    return guarded([&] { out = alive(session_).extract_on_device(blob_named(alive(session_), name)); });
}

Status Extractor::extract(int index, DeviceMat& out) {
    out = {};
    return guarded([&] { out = alive(session_).extract_on_device(index); });
}

Status Extractor::forecast(Forecast& out) {
    return guarded([&] { out = alive(session_).forecast(); });
}

void Extractor::set_profile(std::vector<StepProfile>* steps) {
    if (session_) session_->profile = steps;
}

void Extractor::set_light_mode(bool enable) {
    if (session_) session_->option.lightmode = enable;
}

void Extractor::set_num_threads(int count) {
    if (session_) session_->option.num_threads = count;
}

void Extractor::clear() {
    if (session_) session_->clear();
}

}  // namespace dunnock
