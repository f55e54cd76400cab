#include "io/hints.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "comm/node_layout.hpp"
#include "io/state.hpp"
#include "process/log.hpp"

namespace chorus {
namespace {

constexpr std::array<std::string_view, 3> aggregation_words{"automatic", "enable", "disable"};
constexpr std::array<std::string_view, 2> flag_words{"false", "true"};
constexpr Count largest_buffer = 2048 * MiB;

void ignore(std::string_view key, std::string_view value, std::string_view expected) {
    if (process.files->hints_warned_of.emplace(key).second)
        print_line(text("warning: ignoring the file hint {}={}, which must be {}", key, value, expected));
}

void read_count(const Hints& hints, const char* key, Count& setting, Count most) {
    const std::optional<std::string_view> value = hints.get(key);
    if (!value) return;
    const Count number = parse_integer(trimmed(*value)).value_or(0);
    if (number < 1) return ignore(key, *value, "a positive integer");
    setting = std::min(number, most);
}

template <class Setting>
void read_word(const Hints& hints, const char* key, Setting& setting, std::span<const std::string_view> words) {
    const std::optional<std::string_view> value = hints.get(key);
    if (!value) return;
    const auto found = std::ranges::find(words, lower_case(trimmed(*value)));
    if (found == words.end()) return ignore(key, *value, join(words, " or "));
    setting = static_cast<Setting>(found - words.begin());
}

void read_permissions(const Hints& hints, const char* key, mode_t& setting) {
    const std::optional<std::string_view> value = hints.get(key);
    if (!value) return;
    const std::string_view digits = trimmed(*value);
    mode_t bits = 0;
    if (std::from_chars(digits.begin(), digits.end(), bits, 8) != std::from_chars_result{digits.end(), {}} ||
        bits > 0777)
        return ignore(key, *value, "an octal mode such as 0640");
    setting = bits;
}

}  // namespace

FileHints FileHints::for_ranks(const Group& group) {
    // On one machine the work is copying, so it is spread over cores, in pieces that stay in their caches. A file
    // system that several machines share wants few writers, and large requests on its stripes' boundaries.
    if (group.shares_memory()) return {group.size(), std::min(group.size(), 16), MiB, 64 * KiB, 8 * KiB, 3};
    return {group.size(), group.layout().node_count(), 16 * MiB, MiB, MiB, 0};
}

FileHints FileHints::with(const Hints& hints) const {
    FileHints changed = *this;
    read_word(hints, "collective_buffering", changed.collective_buffering, flag_words);
    read_word(hints, "romio_cb_read", changed.reads, aggregation_words);
    read_word(hints, "romio_cb_write", changed.writes, aggregation_words);
    read_count(hints, "cb_buffer_size", changed.buffer_size, largest_buffer);
    read_count(hints, "cb_nodes", changed.aggregators, ranks);
    for (const char* key : {"striping_unit", "cb_block_size"})
        read_count(hints, key, changed.alignment, largest_buffer);
    read_permissions(hints, "file_perm", changed.permissions);
    return changed;
}

Hints FileHints::as_hints() const {
    return {{"collective_buffering", std::string(flag_words[collective_buffering ? 1 : 0])},
            {"romio_cb_read", std::string(aggregation_words[static_cast<int>(reads)])},
            {"romio_cb_write", std::string(aggregation_words[static_cast<int>(writes)])},
            {"cb_buffer_size", std::to_string(buffer_size)},
            {"cb_nodes", std::to_string(aggregators)},
            {"cb_block_size", std::to_string(alignment)},
            {"file_perm", text("{:04o}", permissions)}};
}

}  // namespace chorus
