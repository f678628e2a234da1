#pragma once

#include <optional>
#include <string>
#include <string_view>

// Numbers and names as a text graph spells them, in any locale.
namespace dunnock {

// The whole of `text` as a 32-bit decimal integer.
std::optional<int> parse_int(std::string_view text);
// The whole of `text` as a decimal number, perhaps with C's suffix f, or as inf, infinity or nan in any case.
std::optional<double> parse_real(std::string_view text);

// A user's text for a message: in quotes, cut short if it is long, and with control bytes escaped.
std::string quote(std::string_view text);

}  // namespace dunnock
