// Places in the user's program: found where it runs, and put into words wherever its files can be read.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace chorus {

/// In machine code, or on a line of a Python script.
struct CodePlace {
    std::string module;        ///< The path of an executable, library or script; empty if the place is not known.
    std::uint64_t offset = 0;  ///< An address in that file, within the call instruction; in a script, the line.
    std::string function;      ///< Empty for machine code, whose file has the names.

    auto operator<=>(const CodePlace&) const = default;
    auto fields() { return std::tie(module, offset, function); }
};

/// The innermost call comes first. One that is too deep ends with a place that has only the function "...".
using CallStack = std::vector<CodePlace>;

/// A call, as the source shows it. The words are the program's: see printable().
struct SourceFrame {
    std::string function;      ///< Without parameters or template arguments; empty without symbols.
    std::string file;          ///< The source's path; empty without debug information.
    int line = 0;              ///< In `file`.
    std::string module;        ///< As in CodePlace,
    std::uint64_t offset = 0;  ///< as is this.
};

/// One frame, and one more for each function that was inlined there, the innermost first. Loads libdw the first time,
/// and does without it if need be. Each place is looked up only once.
const std::vector<SourceFrame>& frames_at(const CodePlace& place);

inline std::string_view file_name_in(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace chorus
