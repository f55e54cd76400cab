// What a program's file says about the libraries that it needs.
#pragma once

#include "launcher/common/messages.hpp"

namespace chorus::launcher {

struct Linkage {
    bool native = true;               ///< False for a program of another word size, whose loader cannot load our files.
    Words libraries;                  ///< Those that it names itself.
    Words folders;                    ///< Its DT_RPATH or DT_RUNPATH.
    bool folders_come_first = false;  ///< They are a DT_RPATH, which LD_LIBRARY_PATH cannot override.
};

/// Names nothing for a script, or for a file that is unreadable or damaged.
Linkage linkage_of(const std::string& file);

}  // namespace chorus::launcher
