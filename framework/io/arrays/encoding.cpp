#include "io/arrays/encoding.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>

#include "core/messages.hpp"
#include "io/table.hpp"
#include "io/text/cells.hpp"

namespace latdim::io {

Array read_decoded_array(Container& container, const Variable& variable,
                         std::vector<std::string>& notes) {
  const auto read_numbers = [&](const char* name) {
    Attribute attribute = container.read_attribute(variable.name, name);
    if (attribute.text.empty()) return attribute;
    if (const auto number = parse_number(attribute.text, {})) attribute.numbers = {*number};
    return attribute;
  };
  std::vector<double> codes = read_numbers("_FillValue").numbers;
  for (const double code : read_numbers("missing_value").numbers) {
    codes.push_back(code);
    // The attribute is often a double where the values are single precision.
    if (!variable.is_integer && std::abs(code) <= std::numeric_limits<float>::max())
      codes.push_back(static_cast<float>(code));
  }
  Attribute minimum = read_numbers("valid_min");
  Attribute maximum = read_numbers("valid_max");
  if (const Attribute range = read_numbers("valid_range"); range.numbers.size() == 2) {
    minimum = {{range.numbers[0]}, range.is_integer};
    maximum = {{range.numbers[1]}, range.is_integer};
  }
  const double lower_bound = minimum.get_number(-HUGE_VAL);
  const double upper_bound = maximum.get_number(HUGE_VAL);
  const double scale = read_numbers("scale_factor").get_number(1);
  const double offset = read_numbers("add_offset").get_number(0);
  // The range applies to stored values, unless its floating type shows that it is unpacked.
  const bool is_range_unpacked = variable.is_integer && !minimum.is_integer && !maximum.is_integer;
  const bool is_packed = scale != 1 || offset != 0;

  Array array = std::move(container.read_arrays(variable).front());
  if (codes.empty() && minimum.empty() && maximum.empty() && !is_packed) return array;
  std::size_t masked_count = 0;
  for (double& value : array.values) {
    const double unpacked = value * scale + offset;
    const double tested = is_range_unpacked ? unpacked : value;
    const bool is_masked =
        tested < lower_bound || tested > upper_bound || std::ranges::contains(codes, value);
    masked_count += is_masked ? 1 : 0;
    value = is_masked ? kMissing : unpacked;
  }
  if (masked_count > 0) {
    notes.push_back(std::format("took {} of {} as missing, by its fill value or valid range",
                                format_count(masked_count, "value"), quote_text(variable.name)));
  }
  if (is_packed) {
    notes.push_back(
        std::format("unpacked {} by its scale_factor and add_offset", quote_text(variable.name)));
  }
  return array;
}

}  // namespace latdim::io
