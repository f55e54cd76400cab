// Settings files: a site's and a user's values for parameters.
#pragma once

#include <string>
#include <vector>

namespace chorus {

struct FileSetting {
    std::string name;
    std::string value;
    std::string origin;  ///< The file and line.
};

/// Those that are looked for. Later ones win.
std::vector<std::string> settings_files();

/// What they say, in order; or what mpiexec has found in them, if it has started this process.
std::vector<FileSetting> read_settings();

/// For mpiexec. All ranks then have the same settings, and a large job does not storm the file server for them.
void pass_on_settings();

}  // namespace chorus
