#include <png.h>
#include <zlib.h>

#include <cstring>

#include "common/codecs.h"

namespace dunnock::tools {
namespace {

[[noreturn]] void on_png_error(png_structp png, const char* message) {
    static_cast<CodecTrap*>(png_get_error_ptr(png))->spring(message);
}

// They are about colour profiles and other chunks that go unused.
void ignore_png_warning(png_structp /*png*/, const char* /*message*/) {}

struct PngReader {
    ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

    CodecTrap trap;
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &trap, on_png_error, ignore_png_warning);
    png_infop info = png_create_info_struct(png);
};

struct PngWriter {
    ~PngWriter() { png_destroy_write_struct(&png, &info); }

    CodecTrap trap;
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &trap, on_png_error, ignore_png_warning);
    png_infop info = png_create_info_struct(png);
};

void read_png_bytes(png_structp png, png_bytep to, std::size_t size) {
    auto& bytes = *static_cast<std::string_view*>(png_get_io_ptr(png));
    if (size > bytes.size()) png_error(png, "the file is cut short");
    std::memcpy(to, bytes.data(), size);
    bytes.remove_prefix(size);
}

}  // namespace

StoredPicture decode_png(std::string_view bytes) {
    PngReader reader;
    if (reader.info == nullptr) throw std::bad_alloc();
    StoredPicture stored;
    reader.trap.run("damaged PNG", [&, png = reader.png, info = reader.info] {
        png_set_read_fn(png, &bytes, read_png_bytes);
        png_read_info(png, info);
        png_set_expand(png);
        png_set_scale_16(png);
        if (png_get_color_type(png, info) == PNG_COLOR_TYPE_GRAY_ALPHA ||
            png_get_valid(png, info, PNG_INFO_tRNS) != 0) {
            png_set_gray_to_rgb(png);
        }
        const int passes = png_set_interlace_handling(png);
        png_read_update_info(png, info);
        Picture& picture = stored.picture;
        picture = Picture(png_get_image_width(png, info), png_get_image_height(png, info), png_get_channels(png, info));
        for (int pass = 0; pass < passes; ++pass) {
            for (int y = 0; y < picture.h; ++y) png_read_row(png, picture.at(0, y), nullptr);
        }
        png_read_end(png, info);
    });
    png_uint_32 size = 0;
    if (png_bytep exif = nullptr; png_get_eXIf_1(reader.png, reader.info, &size, &exif) != 0) {
        stored.exif.append(exif_mark).append(exif, exif + size);
    }
    return stored;
}

void encode_png(const Picture& picture, std::FILE* file) {
    PngWriter writer;
    if (writer.info == nullptr) throw std::bad_alloc();
    const int colour = picture.channels == 1   ? PNG_COLOR_TYPE_GRAY
                       : picture.channels == 3 ? PNG_COLOR_TYPE_RGB
                                               : PNG_COLOR_TYPE_RGB_ALPHA;
    writer.trap.run("libpng", [&, png = writer.png, info = writer.info] {
        png_init_io(png, file);
        png_set_IHDR(png, info, picture.w, picture.h, 8, colour, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                     PNG_FILTER_TYPE_DEFAULT);
        // On photos this is several times as quick as the default, and the file is little larger.
        png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_PAETH);
        png_set_compression_strategy(png, Z_RLE);
        png_write_info(png, info);
        for (int y = 0; y < picture.h; ++y) png_write_row(png, picture.at(0, y));
        png_write_end(png, nullptr);
    });
}

}  // namespace dunnock::tools
