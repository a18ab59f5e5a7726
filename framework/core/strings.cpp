#include "core/strings.hpp"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/ucnv.h>

#include <format>
#include <numeric>

#include "core/messages.hpp"

namespace latdim {
namespace {

std::string normalize_unicode(std::string_view text, const icu::Normalizer2* (*form)(UErrorCode&)) {
  UErrorCode status = U_ZERO_ERROR;
  std::string result;
  icu::StringByteSink<std::string> sink(&result);
  const icu::Normalizer2* normalizer = form(status);
  if (U_SUCCESS(status)) {
    normalizer->normalizeUTF8(0, {text.data(), static_cast<int32_t>(text.size())}, sink, nullptr,
                              status);
  }
  if (U_FAILURE(status)) throw Error(std::format("cannot compare text: {}", u_errorName(status)));
  return result;
}

std::size_t compute_edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t replace = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = std::exchange(costs[j], std::min({replace, costs[j] + 1, costs[j - 1] + 1}));
    }
  }
  return costs.back();
}

}  // namespace

std::string to_lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = is_letter(c) ? static_cast<char>(c | 0x20) : c;
  return result;
}

std::vector<std::string> split_string(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    parts.emplace_back(trim_whitespace(text.substr(begin, end - begin)));
    begin = end + 1;
  }
  return parts;
}

std::vector<std::string> split_lists(const std::vector<std::string>& lists) {
  std::vector<std::string> entries;
  for (const std::string& list : lists) {
    for (std::string& entry : split_string(list, ',')) entries.push_back(std::move(entry));
  }
  return entries;
}

std::vector<std::string> split_identifier(std::string_view name) {
  std::vector<std::string> words;
  char previous = ' ';
  for (const char c : name) {
    const bool camel_case_boundary = previous >= 'a' && previous <= 'z' && c >= 'A' && c <= 'Z';
    if (is_letter(c) || is_digit(c)) {
      if (camel_case_boundary || !(is_letter(previous) || is_digit(previous))) words.emplace_back();
      words.back() += to_lower({&c, 1});
    }
    previous = c;
  }
  return words;
}

std::string decode_text(std::string_view bytes, const std::string& encoding,
                        const std::string& source) {
  UErrorCode status = U_ZERO_ERROR;
  const auto size = static_cast<int32_t>(bytes.size());
  int32_t bom_size = 0;
  const char* bom_encoding = ucnv_detectUnicodeSignature(
      bytes.data(), static_cast<int32_t>(bytes.size()), &bom_size, &status);
  const char* from = bom_encoding != nullptr ? bom_encoding
                     : encoding.empty()      ? "UTF-8"
                                             : encoding.c_str();
  std::string text;
  // If the buffer is too small, a second pass uses the size that the first one returned.
  for (int32_t required_size = size; std::cmp_not_equal(required_size, text.size());) {
    const bool fits_buffer = std::cmp_less(required_size, text.size());
    text.resize(required_size);
    if (fits_buffer) break;
    status = U_ZERO_ERROR;
    required_size = ucnv_convert("UTF-8", from, text.data(), required_size, bytes.data() + bom_size,
                                 size - bom_size, &status);
    if (required_size < 0)
      throw_input_error("{}: the text is over the size limit once decoded", source);
  }
  if (U_FAILURE(status)) {
    throw_input_error(
        "{}: cannot decode it as {}. --encoding takes names such as windows-1252 or UTF-16LE",
        source, quote_text(from));
  }
  return text;
}

std::string normalize_nfc(std::string_view text) {
  return normalize_unicode(text, icu::Normalizer2::getNFCInstance);
}

std::string fold_case(std::string_view text) {
  return normalize_unicode(text, icu::Normalizer2::getNFKCCasefoldInstance);
}

std::string format_suggestion(std::string_view name, const std::vector<std::string>& known) {
  if (known.empty()) return {};
  constexpr std::size_t kMaxLength = 64;
  const std::string requested = to_lower(name.substr(0, kMaxLength));
  std::size_t min_distance = requested.size() / 3 + 2;
  std::string nearest;
  for (const std::string& candidate : known) {
    const std::size_t distance =
        compute_edit_distance(requested, to_lower(candidate.substr(0, kMaxLength)));
    if (distance < min_distance && distance < requested.size()) {
      min_distance = distance;
      nearest = std::format(" Did you mean {}?", quote_text(candidate));
    }
  }
  return std::format("{} The choices are {}", nearest, format_list(known, 24));
}

void check_choice(std::string_view flag, std::string_view value,
                  const std::vector<std::string>& known) {
  if (std::ranges::find(known, value) != known.end()) return;
  throw_input_error("{} does not take {}.{}", flag, quote_text(value),
                    format_suggestion(value, known));
}

}  // namespace latdim
