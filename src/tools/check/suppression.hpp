// An entry of a suppressions file. mpiexec reads the files, and hands the entries on to ranks and spawned jobs.
#pragma once

#include <fnmatch.h>

#include <algorithm>

#include "base/text.hpp"
#include "os/system.hpp"
#include "tools/check/records.hpp"

namespace chorus {

/// Has a line for each entry, with tabs between its words.
inline constexpr const char* suppressions_variable = "CHORUS_JOB_SUPPRESSIONS";

class Suppression {
public:
    static constexpr auto keys = std::to_array<std::string_view>({"call", "function", "source", "library"});

    /// A kind of finding or *, and then conditions that are each KEY=PATTERN. They have been checked.
    explicit Suppression(std::string_view line) : line_(line) {}

    [[nodiscard]] bool silences(Mistake mistake, const CallSite& site) const {
        const std::vector<std::string_view> words = split(line_, '\t');
        if (words.at(0) != "*" && words[0] != name_of(mistake)) return false;
        const SourceFrames frames = frames_of(site.stack);
        return std::all_of(words.begin() + 1, words.end(), [&](std::string_view condition) {
            const std::string_view key = condition.substr(0, condition.find('='));
            const std::string pattern(condition.substr(key.size() + 1));
            if (key == "call") return fits(pattern, site.call, FNM_CASEFOLD);
            return std::ranges::any_of(frames, [&](const SourceFrame& frame) {
                if (key == "function") return fits(pattern, frame.function);
                if (key == "source") return fits_path(pattern, frame.file);
                return fits_path(pattern, frame.module) || fits_path(pattern + ".[0-9]*", frame.module);
            });
        });
    }

private:
    static bool fits(const std::string& pattern, std::string_view name, int flags = 0) {
        return !name.empty() && fnmatch(pattern.c_str(), std::string(name).c_str(), FNM_NOESCAPE | flags) == 0;
    }

    static bool fits_path(const std::string& pattern, std::string_view path) {
        if (pattern.find('/') == std::string::npos) return fits(pattern, file_name_in(path));
        return fits(pattern, path) || fits("*/" + pattern, path);
    }

    std::string line_;
};

/// Those of this job.
class Suppressions {
public:
    Suppressions() {
        for (const std::string_view line : split(value_of_variable(suppressions_variable), '\n')) {
            if (!line.empty()) entries_.emplace_back(line);
        }
    }

    [[nodiscard]] bool silence(Mistake mistake, const CallSite& site) const {
        return std::ranges::any_of(entries_, [&](const Suppression& entry) { return entry.silences(mistake, site); });
    }

private:
    std::vector<Suppression> entries_;
};

}  // namespace chorus
