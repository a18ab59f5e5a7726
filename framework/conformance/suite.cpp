#include <algorithm>
#include <filesystem>
#include <format>
#include <future>
#include <latch>

#include "conformance/checks.hpp"
#include "core/strings.hpp"
#include "model/options.hpp"

namespace latdim {
namespace host {
namespace {

struct Check {
  const char* name;
  bool is_for_models;
  std::string (*run)(const PluginUnderTest&);
};

constexpr std::array kChecks{Check{"fitting", true, check_fitting},
                             Check{"monotone", true, check_monotonicity},
                             Check{"likelihood", true, check_likelihood},
                             Check{"round trip", true, check_round_trip},
                             Check{"determinism", true, check_determinism},
                             Check{"concurrency", true, check_concurrency},
                             Check{"arrays", true, check_arrays},
                             Check{"parameter count", true, check_parameter_count},
                             Check{"recovery", true, check_recovery},
                             Check{"scores", false, check_scores},
                             Check{"direction", false, check_direction},
                             Check{"purity", false, check_purity}};

std::string check_description(const LoadedPlugin& plugin) {
  const PluginInfo& info = plugin.get_info();
  if (plugin.model) {
    for (const std::string& axis : plugin.model->get_info().axes)
      check_choice("an axis", axis, {"dim", "states"});
  } else if (!(plugin.criterion->get_info().per_nat > 0)) {
    throw Error("per_nat must be positive");
  }
  // The defaults must be valid values.
  resolve_options(resolve_options(Json::object(), {&info}).front(), {&info});
  return std::format("the {} {}, for ABI version {}", plugin.model ? "model" : "criterion",
                     info.name, LATDIM_ABI_MAJOR);
}

CheckResult run_check(const std::function<std::string()>& check) {
  try {
    return {CheckResult::Status::kPassed, check()};
  } catch (const CheckSkipped& reason) {
    return {CheckResult::Status::kSkipped, reason.what()};
  } catch (const Interrupted&) {
    throw;
  } catch (const Json::exception& error) {
    return {CheckResult::Status::kFailed,
            std::string("a reply has the wrong form: ") + error.what()};
  } catch (const std::exception& error) {
    return {CheckResult::Status::kFailed, error.what()};
  }
}

}  // namespace

void run_concurrently(std::size_t count, const std::function<void(std::size_t)>& body) {
  std::latch ready(static_cast<std::ptrdiff_t>(count));
  std::vector<std::future<void>> threads;
  threads.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    threads.push_back(std::async(std::launch::async, [&, i] {
      ready.arrive_and_wait();
      body(i);
    }));
  }
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace host

CheckResult check_plugin(const std::string& file, const std::string& check,
                         const CheckOptions& options, const Context& context) {
  using namespace host;
  const LoadedPlugin* plugin = nullptr;
  LoadedPlugin adapted;
  CheckResult result = run_check([&] {
    const auto in_process =
        std::ranges::find(context.in_process_plugins, file, &InProcessPlugin::file);
    if (in_process != context.in_process_plugins.end()) {
      adapted = adapt_plugin(*in_process);
      plugin = &adapted;
    } else {
      plugin = &load_plugin(std::filesystem::weakly_canonical(std::filesystem::absolute(file)));
    }
    return check_description(*plugin);
  });
  if (result.status != CheckResult::Status::kPassed) return result;
  for (const Check& known : kChecks) {
    if (known.is_for_models == (plugin->model != nullptr)) result.checks.emplace_back(known.name);
  }
  const Json resolved = resolve_options(options.set, {&plugin->get_info()}).front();
  if (check == kLoadingCheck) return result;
  check_choice("the check", check, result.checks);
  run_task(context, "checking " + file, [&](Session& session) {
    result = run_check([&] {
      return std::ranges::find(kChecks, check, &Check::name)
          ->run({session, plugin->model.get(), plugin->criterion.get(), resolved, options});
    });
  });
  return result;
}

}  // namespace latdim
