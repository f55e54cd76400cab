// LD_LIBRARY_PATH is the cheaper means and the less intrusive, so it is used where the program's file shows it to be
// enough. For the rest, such as scripts and interpreters, there is the audit module in src/abi/audit/.
#include "launcher/drop_in/redirection.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <set>

#include "base/text.hpp"
#include "launcher/drop_in/linkage.hpp"
#include "os/system.hpp"
#include "process/parameters.hpp"

namespace chorus::launcher {
namespace {

constexpr std::array interfaces{"standard", "mpich", "openmpi"};

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

/// The lib/ beside this program's bin/.
std::string own_library_folder() {
    const std::string file = own_executable();
    const std::string bin = file.substr(0, file.rfind('/'));
    return text("{}/lib", bin.substr(0, bin.rfind('/')));
}

/// Sets a list such as LD_LIBRARY_PATH to `first` and then what else it has, so that nested jobs do not lengthen it.
std::string with_first(const Words& first, std::string_view variable, const Environment& environment) {
    std::vector<std::string_view> entries(first.begin(), first.end());
    if (const std::string_view old = environment.get(variable).value_or(""); !old.empty()) {
        for (const std::string_view entry : split(old, ':')) {
            if (std::ranges::find(first, entry) == first.end()) entries.push_back(entry);
        }
    }
    return text("{}={}", variable, join(entries, ":"));
}

/// A rank's own environment decides, since -env can set it for one program.
std::string mode_in(const Environment& environment) {
    Parameter mode = parameter("redirect");
    if (const std::string_view value = environment.get(mode.variable()).value_or(""); !value.empty()) {
        mode.set(value, mode.variable());
    }
    return mode.value;
}

/// The file that the loader will take for a library that `file` names, unless that is in the system's folders.
std::optional<std::string> find_library(const std::string& name, const std::string& file, const Linkage& linkage,
                                        const Environment& environment) {
    if (name.find('/') != std::string::npos) return name;
    std::vector<std::string_view> folders;
    if (const auto path = environment.get("LD_LIBRARY_PATH"); path && !path->empty()) folders = split(*path, ':');
    folders.insert(folders.end(), linkage.folders.begin(), linkage.folders.end());
    for (const std::string_view folder : folders) {
        std::filesystem::path place = folder;
        for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
            if (!folder.starts_with(origin)) continue;
            std::error_code ignored;
            place = std::filesystem::canonical(file, ignored).parent_path().concat(folder.substr(origin.size()));
        }
        if (exists(place / name)) return place / name;
    }
    return std::nullopt;
}

/// Whether a library that `file` needs, at any depth, has a DT_RPATH, as those of conda and Spack do, and the system's
/// do not. It could then load the vendor's Fortran library on top of ours. Those in one of our `own` folders do not
/// count.
bool needs_library_with_rpath(const std::string& file, const Linkage& linkage, const Environment& environment,
                              const Words& own, std::set<std::string>& seen) {
    return std::ranges::any_of(linkage.libraries, [&](const std::string& name) {
        const auto has_it = [&](const std::string& folder) { return exists(text("{}/{}", folder, name)); };
        if (!seen.insert(name).second || std::ranges::any_of(own, has_it)) return false;
        const std::optional<std::string> path = find_library(name, file, linkage, environment);
        const Linkage its = path ? linkage_of(*path) : Linkage{};
        return path && (its.folders_come_first || needs_library_with_rpath(*path, its, environment, own, seen));
    });
}

}  // namespace

Words redirection_for(const std::string& file, const Environment& environment) {
    const std::string mode = mode_in(environment);
    const Linkage linkage = linkage_of(file);
    if (mode == "off" || !linkage.native) return {};

    const std::string lib = own_library_folder();
    Words all;
    Words needed;
    for (const char* interface : interfaces) {
        const std::string& folder = all.emplace_back(text("{}/chorus/{}", lib, interface));
        const auto has = [&](const std::string& name) {
            return name.starts_with("libmpi") && exists(text("{}/{}", folder, name));
        };
        if (std::ranges::any_of(linkage.libraries, has)) needed.push_back(folder);
    }

    const bool built_here = needed == Words{all.front()} && !linkage.folders.empty() && linkage.folders.front() == lib;
    if (built_here && (linkage.folders_come_first || !environment.get("LD_LIBRARY_PATH"))) return {};
    // mpicc --abi gives a program a DT_RPATH that leads to the same place.
    const bool misled =
        linkage.folders_come_first && (linkage.folders.empty() || needed != Words{linkage.folders.front()});
    std::set<std::string> seen;
    if (!needed.empty() && !misled &&
        (mode == "path" || !needs_library_with_rpath(file, linkage, environment, needed, seen)))
        return {with_first(needed, "LD_LIBRARY_PATH", environment)};
    const std::string module = lib + "/chorus/redirect.so";
    if (mode == "path" || !exists(module)) return {with_first(all, "LD_LIBRARY_PATH", environment)};
    return {with_first({module}, "LD_AUDIT", environment)};
}

}  // namespace chorus::launcher
