#include "io/containers/netcdf_validation.hpp"

#include <netcdf.h>

#include <array>
#include <cstdint>

#include "core/messages.hpp"

namespace latdim::io {
namespace {

class ClassicHeaderValidator {
 public:
  ClassicHeaderValidator(std::string_view bytes, const std::string& source)
      : bytes_(bytes), source_(source), version_(read_integer(4) % 256) {}

  void check_header() {
    skip_bytes(get_count_size());  // The number of records.
    const std::size_t dimension_count = read_list_size();
    for (std::size_t i = 0; i < dimension_count; ++i) {
      skip_name();
      read_count(INT64_MAX);
    }
    skip_attributes();
    for (std::size_t remaining = read_list_size(); remaining > 0; --remaining) {
      skip_name();
      for (std::size_t rank = read_count(NC_MAX_VAR_DIMS); rank > 0; --rank)
        require(read_count(dimension_count) < dimension_count);
      skip_attributes();
      read_item_size();
      skip_bytes(get_count_size() + (version_ == 1 ? 4 : 8));  // The data's size and offset.
    }
  }

 private:
  void require(bool condition) const {
    if (!condition) throw_input_error("{}: the NetCDF header is truncated or corrupt", source_);
  }

  [[nodiscard]] std::size_t get_count_size() const { return version_ == 5 ? 8 : 4; }

  /// Every item is padded to a multiple of 4 bytes.
  void skip_bytes(std::size_t size) {
    const std::size_t padded_size = (size + 3) / 4 * 4;
    require(padded_size <= bytes_.size());
    bytes_.remove_prefix(padded_size);
  }

  std::uint64_t read_integer(std::size_t size) {
    std::uint64_t value = 0;
    for (const char byte : bytes_.substr(0, size))
      value = value * 256 + static_cast<unsigned char>(byte);
    skip_bytes(size);
    return value;
  }

  std::size_t read_count(std::size_t max_count) {
    const std::uint64_t count = read_integer(get_count_size());
    require(count <= max_count);
    return count;
  }

  std::size_t read_list_size() {
    skip_bytes(4);  // The tag.
    return read_count(bytes_.size());
  }

  std::size_t read_item_size() {
    constexpr std::array<std::size_t, NC_UINT64 + 1> kSizes = {0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    const std::uint64_t type = read_integer(4);
    require(type >= NC_BYTE && type < kSizes.size());
    return kSizes[type];
  }

  void skip_name() { skip_bytes(read_count(NC_MAX_NAME)); }

  void skip_attributes() {
    for (std::size_t remaining = read_list_size(); remaining > 0; --remaining) {
      skip_name();
      const std::size_t item_size = read_item_size();
      skip_bytes(item_size * read_count(bytes_.size()));
    }
  }

  std::string_view bytes_;
  const std::string& source_;
  std::uint64_t version_;
};

}  // namespace

void check_classic_netcdf(std::string_view bytes, const std::string& source) {
  ClassicHeaderValidator(bytes, source).check_header();
}

}  // namespace latdim::io
