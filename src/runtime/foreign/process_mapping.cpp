#include "runtime/foreign/process_mapping.hpp"

#include <algorithm>
#include <charconv>
#include <vector>

namespace chorus {
namespace {

/// Lists the hosts of the first ranks, as many as are wanted.
class MappingReader {
public:
    MappingReader(std::string_view mapping, Count wanted) : rest_(mapping), wanted_(wanted) {}

    /// Empty if the mapping is malformed.
    std::vector<int> read() && {
        if (!take("(vector,")) return {};
        do {
            if (!(take("[") ? read_repetition() : read_block())) return {};
        } while (take(","));
        return rest_ == ")" ? std::move(hosts_) : std::vector<int>();
    }

private:
    bool take(std::string_view word) {
        if (!rest_.starts_with(word)) return false;
        rest_.remove_prefix(word.size());
        return true;
    }

    bool take_number(int& number) {
        const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
        rest_.remove_prefix(end - rest_.data());
        return error == std::errc() && number >= 0;
    }

    [[nodiscard]] Count still_wanted(Count offered) const { return std::min(offered, wanted_ - std::ssize(hosts_)); }

    bool read_block() {
        int first = 0;
        int hosts = 1;
        int each = 1;
        const bool valid = take("(") ? take_number(first) && take(",") && take_number(hosts) && take(",") &&
                                           take_number(each) && take(")")
                                     : take_number(first);
        if (!valid) return false;
        for (Count i = 0, ranks = still_wanted(Count{hosts} * each); i < ranks; ++i)
            hosts_.push_back(static_cast<int>(first + i / each));
        return true;
    }

    bool read_repetition() {
        const Count start = std::ssize(hosts_);
        do {
            if (!read_block()) return false;
        } while (take(","));
        int times = 0;
        if (!take("]x") || !take_number(times) || times == 0) return false;
        for (Count i = 0, ranks = still_wanted((std::ssize(hosts_) - start) * (times - 1)); i < ranks; ++i)
            hosts_.push_back(hosts_[start + i]);
        return true;
    }

    std::string_view rest_;
    Count wanted_;
    std::vector<int> hosts_;
};

}  // namespace

std::optional<int> host_in_mapping(std::string_view mapping, Rank rank) {
    const std::vector<int> hosts = MappingReader(mapping, Count{rank} + 1).read();
    return hosts.empty() ? std::nullopt : std::optional(hosts[rank % hosts.size()]);
}

}  // namespace chorus
