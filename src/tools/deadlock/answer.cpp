#include "tools/deadlock/answer.hpp"

#include <algorithm>

#include "base/printable.hpp"
#include "base/text.hpp"

namespace chorus {
namespace {

constexpr std::size_t most_ranges_shown = 8;
constexpr std::size_t most_needs_shown = 4;

std::string peer_in_words(const Need& need, const std::function<std::string(Rank)>& name_peer) {
    if (need.peer == anyone) return "any rank";
    if (need.peer == outsider) return text("rank {} (of another job)", need.peer_in_comm);
    if (name_peer) return name_peer(need.peer);
    return text("rank {}{}", need.peer, need.peer != need.peer_in_comm ? text(" (its {})", need.peer_in_comm) : "");
}

std::string need_in_words(const Need& need, const std::function<std::string(Rank)>& name_peer) {
    using enum Need::Kind;
    const std::string comm = printable(need.comm);
    const std::string what = printable(need.what);
    if (need.kind == collective) return text("{} on {}", what.empty() ? "a collective" : what, comm);
    if (need.kind == other)
        return need.others.empty() ? what : text("{}, from {}", what, ranks_in_words(ranks_in(need.others)));
    const std::string peer = peer_in_words(need, name_peer);
    const std::string tag = need.tag < 0 ? "any tag" : text("tag {}", need.tag);
    return need.kind == receive ? text("a message from {} with {} on {}", peer, tag, comm)
                                : text("{} to receive {} with {} on {}", peer, what, tag, comm);
}

}  // namespace

std::vector<RankRange> ranges_of(std::vector<Rank> ranks) {
    std::ranges::sort(ranks);
    std::vector<RankRange> ranges;
    for (const Rank rank : ranks) {
        if (ranges.empty() || rank > ranges.back().first + ranges.back().count) ranges.push_back({rank, 0});
        ranges.back().count = rank - ranges.back().first + 1;
    }
    return ranges;
}

std::vector<Rank> ranks_in(const std::vector<RankRange>& ranges) {
    std::vector<Rank> ranks;
    for (const auto [first, count] : ranges) {
        for (int i = 0; i < count; ++i) ranks.push_back(first + i);
    }
    return ranks;
}

std::string ranks_in_words(std::vector<Rank> ranks) {
    const std::vector<RankRange> ranges = ranges_of(std::move(ranks));
    std::string list;
    Count total = 0;
    for (std::size_t i = 0; i < ranges.size(); ++i) {
        const auto [first, count] = ranges[i];
        total += count;
        if (i + 1 == most_ranges_shown && i + 1 < ranges.size()) list += ", ...";
        if (i + 1 >= most_ranges_shown && i + 1 < ranges.size()) continue;
        list += text("{}{}{}", i > 0 ? ", " : "", first, count > 1 ? text("-{}", first + count - 1) : "");
    }
    return text("rank{} {}{}", total == 1 ? "" : "s", list,
                ranges.size() > most_ranges_shown ? text(" ({} in all)", total) : "");
}

std::string call_in_words(const WaitingCall& wait) {
    return printable(text("{} at {}", wait.call, in_words(wait.stack)));
}

std::vector<std::string> needs_in_words(const WaitingCall& wait, const std::function<std::string(Rank)>& name_peer) {
    const std::size_t shown = std::min(wait.needs.size(), most_needs_shown);
    const char* further = wait.one_is_enough ? "or" : "and";
    std::vector<std::string> lines;
    for (std::size_t i = 0; i < shown; ++i) {
        const char* verb = i > 0 ? further : wait.polling ? "polls" : "waits";
        lines.push_back(text("{} for {}", verb, need_in_words(wait.needs[i], name_peer)));
    }
    if (const Count rest = wait.needs_left_out + static_cast<Count>(wait.needs.size() - shown); rest > 0)
        lines.push_back(text("{} for {} more", further, rest));
    return lines;
}

}  // namespace chorus
