#pragma once

#include <csetjmp>

#include "common/picture.h"
#include "core/error.h"

// PNG and JPEG, through libpng and libjpeg.
namespace dunnock::tools {

// What starts the EXIF data of a JPEG, and what libexif expects.
constexpr std::string_view exif_mark{"Exif\0\0", 6};

struct StoredPicture {
    Picture picture;
    std::string exif;  // from its mark on, or empty
};

StoredPicture decode_png(std::string_view bytes);
StoredPicture decode_jpeg(std::string_view bytes);
void encode_png(const Picture& picture, std::FILE* file);
void encode_jpeg(const Picture& picture, std::FILE* file);

// Both libraries fail by a longjmp, which this turns into an exception.
class CodecTrap {
public:
    // `work` must have no local that needs destroying while it is in the library.
    template <typename Work>
    void run(const char* context, Work work) {
        if (setjmp(return_point_) != 0) fail("{}: {}", context, message_);
        work();
    }
    [[noreturn]] void spring(const char* message) {
        message_ = message;
        std::longjmp(return_point_, 1);
    }

private:
    std::jmp_buf return_point_{};
    std::string message_;
};

}  // namespace dunnock::tools
