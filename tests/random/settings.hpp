// The variables that say which programs to run.
#pragma once

#include <cstdint>
#include <string>

namespace test {

struct Settings {
    Settings();

    std::uint64_t first_seed;  ///< RANDOM_SEED.
    int programs;              ///< RANDOM_PROGRAMS: how many, with consecutive seeds.
    int threads;               ///< RANDOM_THREADS.
    int steps;                 ///< RANDOM_STEPS, for each thread. Fewer give the start of the same program.
    std::string skip;          ///< RANDOM_SKIP: kinds of step to leave out, separated by commas.
    bool trace;                ///< RANDOM_TRACE=1 prints each step.

    bool skips(const std::string& kind) const;

    /// The command that runs only this seed's program, as it runs now. RANDOM_MPIEXEC has the launcher and its flags.
    std::string command(std::uint64_t seed) const;
};

const Settings& settings();

}  // namespace test
