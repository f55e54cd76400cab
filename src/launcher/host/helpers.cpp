#include "launcher/host/helpers.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/printable.hpp"
#include "base/text.hpp"
#include "launcher/processes/keeper.hpp"

namespace chorus::launcher {

std::vector<Helper> find_helpers(const std::deque<LineReader>& readers) {
    std::map<int, Rank> by_descriptor;
    for (const LineReader& reader : readers) by_descriptor[reader.pipe()] = reader.rank();
    std::map<std::string, Rank> by_name;  // Both ends of a pipe have the same.
    for (const OpenFile& file : open_files_of(getpid())) {
        if (by_descriptor.contains(file.number)) by_name[file.name] = by_descriptor[file.number];
    }
    std::vector<Helper> helpers;
    for (const ProcessStatus& process : own_descendants()) {
        const std::vector<OpenFile> files = open_files_of(process.pid);
        const auto held =
            std::ranges::find_if(files, [&](const OpenFile& file) { return by_name.contains(file.name); });
        if (held != files.end()) helpers.push_back({process, by_name[held->name]});
    }
    return helpers;
}

std::string helpers_in_words(std::span<const Helper> helpers) {
    constexpr std::size_t most_named = 4;
    std::string words;
    for (const auto& [process, rank] : helpers.first(std::min(helpers.size(), most_named)))
        words +=
            text("{}{} (pid {}, of rank {})", words.empty() ? "" : ", ", printable(process.name), process.pid, rank);
    return helpers.size() > most_named ? text("{} and {} more", words, helpers.size() - most_named) : words;
}

}  // namespace chorus::launcher
