// What happens when the library is loaded, before any call.
#include <algorithm>
#include <cstdlib>

#include "object/error_handler.hpp"
#include "object/info.hpp"
#include "startup/state.hpp"
#include "tools/call_site.hpp"
#include "tools/profile/recorder.hpp"

namespace chorus {
namespace {

/// A program may use these before anything is initialized.
void predefine_early_handles() {
    for (const Number number : {errors_are_fatal, errors_abort, errors_return}) make<ErrorHandler>()->predefine(number);
    make<Info>()->predefine(info_env);
}

/// Starts what mpiexec has asked for: --check, --profile or --trace.
void watch_calls_if_asked() {
    const char* wanted = std::getenv(watch_variable);
    if (wanted == nullptr || *wanted == '\0') return;
    const std::vector<std::string_view> words = split(wanted, ',');
    const auto wants = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
    process.checking = wants("check");
    process.profiling = wants("profile") || wants("trace");
    process.watching = true;
    if (process.profiling) tools::start_recording(wants("profile"), wants("trace"));
    process.call_observer = &process.startup->call_watcher;
}

[[gnu::constructor]] void on_load() {
    predefine_early_handles();
    watch_calls_if_asked();
}

}  // namespace

}  // namespace chorus
