#include "random/settings.hpp"

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>

#include "support/cases.hpp"

namespace test {
namespace {

std::string variable(const char* name, const char* otherwise = "") {
    const char* value = std::getenv(name);
    return value != nullptr ? value : otherwise;
}

template <class Number>
Number number(const char* name, Number least, Number otherwise) {
    const std::string text = variable(name);
    if (text.empty()) return otherwise;
    Number value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error == std::errc() && *end == '\0' && value >= least) return value;
    std::fprintf(stderr, "%s is '%s', but must be a whole number from %s\n", name, text.c_str(), show(least).c_str());
    std::exit(2);
}

}  // namespace

Settings::Settings()
    : first_seed(number<std::uint64_t>("RANDOM_SEED", 0, 1)),
      programs(number("RANDOM_PROGRAMS", 1, 1)),
      threads(number("RANDOM_THREADS", 1, 1)),
      steps(number("RANDOM_STEPS", 1, 100)),
      skip(variable("RANDOM_SKIP")),
      trace(number("RANDOM_TRACE", 0, 0) != 0) {
    // Each run of scripts/soak has a million seeds of its own, which each test starts at its usual place.
    if (variable("SOAK_SEED").empty()) return;
    first_seed += (number<std::uint64_t>("SOAK_SEED", 0, 0) + 1) * 1'000'000;
    programs *= 10;
}

bool Settings::skips(const std::string& kind) const {
    return (',' + skip + ',').find(',' + kind + ',') != std::string::npos;
}

std::string Settings::command(std::uint64_t seed) const {
    std::string line = "RANDOM_SEED=" + show(seed);
    for (const char* name : {"RANDOM_THREADS", "RANDOM_STEPS", "RANDOM_SKIP", "CHORUS_TRANSPORT"})
        if (!variable(name).empty()) line += ' ' + (name + ('=' + variable(name)));
    return line + ' ' + variable("RANDOM_MPIEXEC", "mpiexec") + " -n " + show(size) + ' ' + program_invocation_name;
}

const Settings& settings() {
    static const Settings once;
    return once;
}

}  // namespace test
