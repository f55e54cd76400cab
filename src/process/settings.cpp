#include "process/settings.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"
#include "os/installation.hpp"
#include "os/system.hpp"
#include "os/users_file.hpp"

namespace chorus {
namespace {

constexpr const char* files_variable = "CHORUS_SETTINGS";

/// Has a line each for the name, value and origin of every setting, and then passed_ending().
constexpr const char* passed_variable = "CHORUS_JOB_SETTINGS";

constexpr std::string_view format_version = "1";
constexpr std::string_view blanks = " \t";

/// All must fit into one variable, which the kernel limits to 128 KiB.
constexpr std::size_t most_settings_in_kib = 100;

/// What a rank's script asks for itself is not what mpiexec has read.
std::string passed_ending() { return text("from {}", value_of_variable(files_variable)); }

std::string_view without_comment(std::string_view line) {
    for (std::size_t at = 0; (at = line.find('#', at)) != std::string_view::npos; ++at) {
        if (at == 0 || blanks.find(line[at - 1]) != std::string_view::npos) return trimmed(line.substr(0, at));
    }
    return trimmed(line);
}

std::string_view value_in(std::string_view rest, const std::string& origin) {
    const std::string_view value = trimmed(rest);
    if (!value.starts_with('"') && !value.starts_with('\'')) return without_comment(rest);
    const std::size_t end = value.find(value.front(), 1);
    if (end == std::string_view::npos || !without_comment(value.substr(end + 1)).empty())
        fail(Err::arg, "{}: a value that begins with a quote must end with one", origin);
    return value.substr(1, end - 1);
}

/// A job may run in any folder, so a file is found from the one that names it.
std::string path_from(const std::string& settings_file, std::string_view path) {
    if (path.starts_with("~/")) return text("{}{}", value_of_variable("HOME"), path.substr(1));
    if (path.empty() || path.starts_with('/')) return std::string(path);
    const std::string folder = settings_file.substr(0, settings_file.rfind('/') + 1);
    return text("{}{}{}", folder.starts_with('/') ? "" : current_directory() + "/", folder, path);
}

void read_settings_file(const std::string& path, std::vector<FileSetting>& settings) {
    const std::string content = read_users_file(path, "settings file");
    for (int number = 0; std::string_view line : lines_of(content, path)) {
        std::string origin = text("{}:{}", path, ++number);
        if (without_comment(line).empty()) continue;
        line = trimmed(line);
        if (line.starts_with("export ")) line.remove_prefix(line.find(' '));
        const std::size_t equals = line.find('=');
        std::string name(trimmed(line.substr(0, equals)));
        if (equals == std::string_view::npos || name.empty() || name.find_first_of(blanks) != std::string::npos)
            fail(Err::arg, "{}: a setting is written as `name = value`, not as `{:.60}`", origin, trimmed(line));
        std::string value(value_in(line.substr(equals + 1), origin));
        if (lower_case(name).ends_with("coll_rules")) value = path_from(path, value);
        if (lower_case(name) != "version") {
            settings.push_back({std::move(name), std::move(value), std::move(origin)});
        } else if (value != format_version) {
            fail(Err::arg, "{}: the version is '{}', but this release reads {}", origin, value, format_version);
        }
    }
}

}  // namespace

std::vector<std::string> settings_files() {
    if (const std::string_view named = value_of_variable(files_variable); !named.empty()) {
        std::vector<std::string> files;
        for (const std::string_view file : split(named, ':')) {
            if (!file.empty() && file != "none") files.emplace_back(file);
        }
        return files;
    }
    std::vector<std::string> files{"/etc/chorus.conf"};
    if (const auto folder = installation_folder()) files.push_back(*folder + "/etc/chorus.conf");
    if (const std::string_view folder = value_of_variable("XDG_CONFIG_HOME"); folder.starts_with('/')) {
        files.push_back(text("{}/chorus.conf", folder));
    } else if (const std::string_view home = value_of_variable("HOME"); !home.empty()) {
        files.push_back(text("{}/.config/chorus.conf", home));
    }
    return files;
}

std::vector<FileSetting> read_settings() {
    std::vector<FileSetting> settings;
    if (const auto words = split(value_of_variable(passed_variable), '\n');
        !words.empty() && words.back() == passed_ending()) {
        for (std::size_t i = 0; i + 3 < words.size(); i += 3)
            settings.push_back({std::string(words[i]), std::string(words[i + 1]), std::string(words[i + 2])});
        return settings;
    }
    const bool named = !value_of_variable(files_variable).empty();
    for (const std::string& file : settings_files()) {
        if (named || access(file.c_str(), F_OK) == 0) read_settings_file(file, settings);
    }
    return settings;
}

void pass_on_settings() {
    std::string passed;
    for (const auto& [name, value, origin] : read_settings()) {
        passed += text("{}\n{}\n{}\n", name, value, origin);
        if (passed.size() > most_settings_in_kib * KiB)
            fail(Err::arg, "{}: the settings take more than {} KiB, which is the limit", origin, most_settings_in_kib);
    }
    setenv(passed_variable, (passed + passed_ending()).c_str(), 1);
}

}  // namespace chorus
