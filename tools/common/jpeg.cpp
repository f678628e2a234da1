#include <array>

#include "common/codecs.h"

// jpeglib.h needs FILE, and jerror.h needs jpeglib.h.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace dunnock::tools {
namespace {

[[noreturn]] void on_jpeg_error(j_common_ptr jpeg) {
    std::array<char, JMSG_LENGTH_MAX> message{};
    jpeg->err->format_message(jpeg, message.data());
    static_cast<CodecTrap*>(jpeg->client_data)->spring(message.data());
}

// libjpeg only warns of lost data, and makes up the pixels.
void on_jpeg_message(j_common_ptr jpeg, int /*level*/) {
    for (const int loss : {JWRN_JPEG_EOF, JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_MUST_RESYNC}) {
        if (jpeg->err->msg_code == loss) on_jpeg_error(jpeg);
    }
}

template <typename State>
struct JpegCodec {
    JpegCodec() {
        state.err = jpeg_std_error(&errors);
        state.client_data = &trap;
        errors.error_exit = on_jpeg_error;
        errors.emit_message = on_jpeg_message;
    }
    ~JpegCodec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(&state)); }

    CodecTrap trap;
    jpeg_error_mgr errors{};
    State state{};
};

// JPEG files hold their inks inverted.
Picture inks_to_rgb(const Picture& cmyk) {
    Picture rgb(cmyk.w, cmyk.h, 3);
    for (std::size_t i = 0; i < rgb.pixels.size(); ++i) {
        const unsigned char* inks = &cmyk.pixels[i / 3 * 4];
        rgb.pixels[i] = (inks[i % 3] * inks[3] + 127) / 255;
    }
    return rgb;
}

}  // namespace

StoredPicture decode_jpeg(std::string_view bytes) {
    JpegCodec<jpeg_decompress_struct> codec;
    StoredPicture stored;
    codec.trap.run("damaged or unsupported JPEG", [&, jpeg = &codec.state] {
        jpeg_create_decompress(jpeg);
        jpeg_mem_src(jpeg, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
        jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xFFFF);
        jpeg_read_header(jpeg, TRUE);
        for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker != nullptr; marker = marker->next) {
            const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
            if (stored.exif.empty() && data.starts_with(exif_mark)) stored.exif = data;
        }
        require(jpeg->out_color_space != JCS_UNKNOWN, "a JPEG of {} channels is not supported", jpeg->num_components);
        stored.picture = Picture(jpeg->image_width, jpeg->image_height, jpeg->num_components);
        jpeg_start_decompress(jpeg);
        for (int y = 0; y < stored.picture.h; ++y) {
            unsigned char* row = stored.picture.at(0, y);
            jpeg_read_scanlines(jpeg, &row, 1);
        }
    });
    if (stored.picture.channels == 4) stored.picture = inks_to_rgb(stored.picture);
    return stored;
}

void encode_jpeg(const Picture& picture, std::FILE* file) {
    require(picture.channels != 4, "a JPEG has no alpha channel; write a .png");
    JpegCodec<jpeg_compress_struct> codec;
    codec.trap.run("libjpeg", [&, jpeg = &codec.state] {
        jpeg_create_compress(jpeg);
        jpeg_stdio_dest(jpeg, file);
        jpeg->image_width = picture.w;
        jpeg->image_height = picture.h;
        jpeg->input_components = picture.channels;
        jpeg->in_color_space = picture.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
        jpeg_set_defaults(jpeg);
        jpeg_set_quality(jpeg, 95, TRUE);
        jpeg_start_compress(jpeg, TRUE);
        for (int y = 0; y < picture.h; ++y) {
            auto* row = const_cast<unsigned char*>(picture.at(0, y));
            jpeg_write_scanlines(jpeg, &row, 1);
        }
        jpeg_finish_compress(jpeg);
    });
}

}  // namespace dunnock::tools
