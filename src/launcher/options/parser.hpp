// mpiexec's command line, part of the way through.
#pragma once

#include <deque>
#include <map>

#include "launcher/options/options.hpp"
#include "launcher/processes/environment.hpp"

namespace chorus::launcher {

struct Parser {
    Options options;
    Section section;
    std::deque<std::string> rest;
    std::string flag;  ///< As the user spelt it.
    Environment inherited;

    /// The flags so far, by their first names in the table, each with the word that followed it.
    std::map<std::string_view, std::string> used;

    /// Those from --mca that stand for flags.
    std::map<std::string, std::string, std::less<>> parameters;

    std::vector<Setting> translated;  ///< The other ones from --mca, which yield to those of flags.

    std::size_t words_after_file = 0;  ///< How many follow the latest configuration file of the command line.
    bool has_all_programs = false;     ///< So that any further flag comes from a variable.
    int files_read = 0;
    std::size_t bytes_read = 0;

    [[nodiscard]] bool is_past_file() const { return rest.size() < words_after_file; }

    std::string take();
    int take_count(int least = 1);
    std::string take_file_name();

    /// NAME=value, or NAME and then value.
    std::string take_assignment();
    Setting take_setting();

    /// The limits are for all files together, since one may include others.
    std::string read(const std::string& path, std::string_view what);

    /// Makes the words of `form` the next ones, with `value` in place of its {}.
    void put_back(std::string_view form, std::string_view value);

    /// Takes a flag and its values, and does what it says.
    void read_flag();

    /// Remarks that this part of the flag's value is ignored.
    void ignore(std::string_view part, std::span<const std::string_view> known);
};

}  // namespace chorus::launcher
