// The tables of mpiexec's flags. A row's names are separated by blanks, and each may be written with one dash or two.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace chorus::launcher {

struct Parser;

struct Flag {
    std::string_view names;
    std::string_view value;  ///< What --help calls it; empty if there is none.
    std::string_view help;
    void (*apply)(Parser&);
};
std::span<const Flag> flags();

/// Another launcher's way to say what some of the flags above do.
struct Synonym {
    std::string_view names;
    std::string_view value;
    std::string_view meaning;  ///< {} stands for the value.
};
std::span<const Synonym> synonyms();

/// Another launcher's flag that leaves nothing to do here.
struct IdleFlag {
    std::string_view names;
    std::string_view value;
    std::string_view help;
    std::string_view remark = {};  ///< If the job may go otherwise than the user expects.
};
std::span<const IdleFlag> idle_flags();

struct RefusedFlag {
    std::string_view names;
    std::string_view advice;
    std::string_view harmless = {};  ///< Values that ask for nothing, and so are accepted.
};
std::span<const RefusedFlag> refused_flags();

/// `form`, with `value` in place of its {} if it has one.
std::string filled_in(std::string_view form, std::string_view value);

/// What --help prints.
std::string usage();

}  // namespace chorus::launcher
