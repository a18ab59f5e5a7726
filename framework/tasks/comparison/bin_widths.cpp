#include <format>

#include "core/runtime.hpp"
#include "io/conversions.hpp"
#include "latdim/compare.hpp"

namespace latdim {

std::vector<ReadOptions> vary_bin_width(const ReadOptions& options) {
  const std::optional<double> seconds = io::parse_bin_seconds(options.bin);
  if (!seconds) throw InputError("--check-bins needs a width to check, such as --bin 20ms");
  std::vector<ReadOptions> variants;
  for (const double factor : {0.5, 1.0, 2.0})
    variants.emplace_back(options).bin = std::format("{:.12g}ms", 1000 * factor * *seconds);
  return variants;
}

std::vector<BinCheck> check_bin_widths(const Selection& selection,
                                       const std::function<Dataset(const ReadOptions&)>& load,
                                       const ReadOptions& read_options,
                                       const SelectOptions& options, const Context& context) {
  SelectOptions repeat_options = options;
  repeat_options.model = selection.model_name;
  repeat_options.bootstrap = 0;
  repeat_options.keep_model = false;
  // Likelihoods at different bin widths are not comparable, so only the picks are kept.
  const auto repeat_selection = [&](const ReadOptions& variant) -> BinCheck {
    try {
      host::Runtime(context).throw_if_cancelled();
      Dataset data = load(variant);
      data.name += " at " + variant.bin;
      const Selection repeat = select(data, repeat_options, context);
      if (!repeat.partial.empty()) return {variant.bin, {}, repeat.partial};
      return {variant.bin, repeat.selected, ""};
    } catch (const Error& error) {
      return {variant.bin, {}, error.what()};
    }
  };
  const std::vector<ReadOptions> variants = vary_bin_width(read_options);
  return {repeat_selection(variants[0]),
          {variants[1].bin, selection.selected, ""},
          repeat_selection(variants[2])};
}

}  // namespace latdim
