#include "common/picture.h"

#include <libexif/exif-data.h>

#include <memory>

#include "common/codecs.h"
#include "core/error.h"
#include "core/limits.h"
#include "dunnock/image.h"

namespace dunnock::tools {
namespace {

int orientation_of(const std::string& exif) {
    const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
        exif_data_new_from_data(reinterpret_cast<const unsigned char*>(exif.data()), exif.size()), exif_data_unref);
    const ExifEntry* entry = data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
    if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
    return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
}

// The form of one of image.h's functions for this many channels.
template <typename Function>
Function* for_channels(int channels, Function* one, Function* three, Function* four) {
    return channels == 1 ? one : channels == 3 ? three : four;
}

Picture upright(StoredPicture stored) {
    const int orientation = stored.exif.empty() ? 1 : orientation_of(stored.exif);
    if (orientation < 2 || orientation > 8) return std::move(stored.picture);
    const Picture& from = stored.picture;
    Picture to = orientation < 5 ? Picture(from.w, from.h, from.channels) : Picture(from.h, from.w, from.channels);
    for_channels<void(const unsigned char*, int, int, unsigned char*, int, int, int)>(
        from.channels, kanna_rotate_c1, kanna_rotate_c3, kanna_rotate_c4)(from.at(0, 0), from.w, from.h, to.at(0, 0),
                                                                          to.w, to.h, orientation);
    return to;
}

}  // namespace

Picture::Picture(std::int64_t width, std::int64_t height, int count)
    : w(static_cast<int>(width)), h(static_cast<int>(height)), channels(count) {
    require(width > 0 && height > 0 && width <= limits::elements / count / height,
            "a picture of {}x{} is empty or too large", width, height);
    pixels.resize(width * height * count);
}

Picture Picture::resized(int width, int height) const {
    Picture to(width, height, channels);
    for_channels<void(const unsigned char*, int, int, unsigned char*, int, int)>(
        channels, resize_bilinear_c1, resize_bilinear_c3, resize_bilinear_c4)(at(0, 0), w, h, to.at(0, 0), to.w, to.h);
    return to;
}

std::optional<Picture> decode_picture(std::string_view bytes) {
    if (bytes.starts_with("\x89PNG")) return upright(decode_png(bytes));
    if (bytes.starts_with("\xFF\xD8\xFF")) return upright(decode_jpeg(bytes));
    return std::nullopt;
}

bool is_picture_file(const std::string& path) {
    return has_extension(path, ".png") || has_extension(path, ".jpg") || has_extension(path, ".jpeg");
}

void write_picture(const Picture& picture, OutputFile& file) {
    try {
        (has_extension(file.path(), ".png") ? encode_png : encode_jpeg)(picture, file.stream());
    } catch (...) {
        rethrow_with(format("cannot write '{}'", file.path()));
    }
}

}  // namespace dunnock::tools
