#include "tools/check/report/findings.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/encoding.hpp"
#include "base/printable.hpp"
#include "tools/check/report/suppressions_file.hpp"
#include "tools/deadlock/answer.hpp"

namespace chorus::launcher {
namespace {

constexpr int status_for_errors = 1;
constexpr std::size_t most_entries_a_site = 4;

std::string counted(std::size_t count, std::string_view noun) {
    return text("{} {}{}", count == 0 ? "no" : std::to_string(count), noun, count == 1 ? "" : "s");
}

/// The sender and the receiver of a block that they see differently. Empty if the parts that have come show none.
std::vector<Party> ends_of_bad_flow(const std::vector<Finding>& parts) {
    std::map<Rank, const Finding*> by_rank;
    std::map<std::uint64_t, std::array<const Flow*, 2>> ends;  // As received, and as sent.
    for (const Finding& part : parts) {
        by_rank[part.parties.at(0).rank] = &part;
        for (const Flow& flow : part.flows) ends[flow.key][flow.sent ? 1 : 0] = &flow;
    }
    for (const auto& [rank, part] : by_rank) {
        for (const Flow& flow : part->flows) {
            const auto [received, sent] = ends[flow.key];
            if (received != nullptr && sent != nullptr && received->value == sent->value) continue;
            if (!by_rank.contains(flow.partner)) continue;
            const Party& from = by_rank[flow.sent ? rank : flow.partner]->parties[0];
            const Party& to = by_rank[flow.sent ? flow.partner : rank]->parties[0];
            const auto data = [](const Flow* end) { return end != nullptr ? end->data : "nothing"; };
            return {{from.rank, from.site, text("sends {} to rank {}", data(sent), to.rank)},
                    {to.rank, to.site, text("expects {} from rank {}", data(received), from.rank)}};
        }
    }
    return {};
}

std::vector<Party> in_rank_order(std::vector<Party> parties) {
    std::ranges::stable_sort(parties, {}, &Party::rank);
    return parties;
}

Finding merged(const std::vector<Finding>& parts) {
    Finding whole{parts.front().mistake, parts.front().severity, parts.front().headline, ends_of_bad_flow(parts)};
    if (!whole.parties.empty()) return whole;
    for (const Finding& part : parts)
        whole.parties.insert(whole.parties.end(), part.parties.begin(), part.parties.end());
    whole.parties = in_rank_order(std::move(whole.parties));
    return whole;
}

/// The same for the same mistake on the same call paths, whichever ranks make it.
std::string gist_of(const Finding& finding) {
    std::set<std::string> sites;
    for (const Party& party : finding.parties) sites.insert(encoded(party.site));
    std::string gist = finding.headline;
    for (const std::string& site : sites) gist += site;
    return gist;
}

/// One for all the ranks that do the same at the same site.
std::vector<StackLeaf> leaves_of(const std::vector<Party>& parties) {
    struct Entry {
        const CallSite* site;
        std::string deed;
        std::set<Rank> ranks = {};
    };
    std::vector<Entry> entries;
    std::map<std::string, std::map<std::string, std::size_t>> places;  // Of the entries, by site and deed.
    for (const Party& party : parties) {
        auto& deeds = places[encoded(party.site)];
        const bool has_room = deeds.size() < most_entries_a_site || deeds.contains(party.deed);
        const auto [place, is_new] = deeds.try_emplace(has_room ? party.deed : "does much the same", entries.size());
        if (is_new) entries.push_back({&party.site, place->first});
        entries[place->second].ranks.insert(party.rank);
    }
    std::vector<StackLeaf> leaves;
    leaves.reserve(entries.size());
    for (const auto& [site, deed, ranks] : entries) {
        leaves.push_back(
            {site->stack,
             text("{}: {}{}{}\n  at {}", ranks_in_words(std::vector(ranks.begin(), ranks.end())), printable(site->call),
                  deed.empty() ? "" : " ", printable(deed), printable(in_words(site->stack)))});
    }
    return leaves;
}

std::string how_to_silence(const Finding& finding) {
    if (finding.severity == Severity::fatal) return "\n  # This cannot be silenced, because the job cannot go on.";
    // An error is one mistake, and any of its parties stands for it. The others may list many.
    const std::size_t parties = finding.severity == Severity::error ? 1 : finding.parties.size();
    std::set<std::string> entries;
    for (const Party& party : std::span(finding.parties).first(parties))
        entries.insert(suppression_for(finding.mistake, party.site));
    std::string lines = "\n  # To silence this, add to a file for --suppressions:";
    for (const std::string& entry : entries) lines += "\n  " + entry;
    return lines;
}

}  // namespace

void Findings::add(Rank from, Finding finding) {
    if (finding.severity == Severity::suspicion) return fresh_suspicions_[from].push_back(std::move(finding));
    if (finding.collective == 0) return conclude(finding);
    const std::uint64_t collective = finding.collective;
    std::vector<Finding>& parts = incomplete_[collective];
    parts.push_back(std::move(finding));
    if (std::ssize(parts) == parts.front().members) conclude(merged(incomplete_.extract(collective).mapped()));
}

void Findings::rank_answered(Rank rank) { suspicions_[rank] = std::exchange(fresh_suspicions_[rank], {}); }

void Findings::deadlock_reported(bool proven) {
    std::vector<Finding> parts;
    for (const auto& [rank, own] : suspicions_) parts.insert(parts.end(), own.begin(), own.end());
    if (proven && !parts.empty()) show_error(merged(parts));
    console_.say(
        text("check: {} here, as MPI allows; if the job runs without --check, that is why it hangs",
             parts.empty() ? "each collective waits for all of its ranks" : "each send waits for its receive"));
}

void Findings::conclude(const Finding& finding) {
    if (finding.severity != Severity::fatal && silence(finding)) return;
    if (finding.severity == Severity::warning) {
        const auto [entry, is_new] = warnings_.try_emplace(finding.headline, finding);
        std::vector<Party>& parties = entry->second.parties;
        if (!is_new) parties.insert(parties.end(), finding.parties.begin(), finding.parties.end());
        return;
    }
    show_error(finding);
    if (finding.severity == Severity::fatal)
        verdict_.end_job(status_for_errors, "check: ending the job, because that collective cannot work");
}

/// Says whether it has.
bool Findings::silence(const Finding& finding) {
    const auto fits = [&](const Party& party) { return suppressions_.silence(finding.mistake, party.site); };
    if (std::ranges::none_of(finding.parties, fits)) return false;
    silenced_.insert(gist_of(finding));
    return true;
}

void Findings::show_error(const Finding& finding) {
    const auto [entry, is_new] = errors_.try_emplace(gist_of(finding), Known{static_cast<int>(errors_.size()) + 1});
    Known& known = entry->second;
    for (const Party& party : finding.parties) known.involved[party.rank] |= is_new;
    if (is_new) show(text("error {}", known.number), finding);
}

void Findings::show(std::string_view label, const Finding& finding) {
    console_.say(text("check: {}: {}{}{}", label, printable(finding.headline),
                      tree_of(leaves_of(finding.parties), "  "), shows_entries_ ? how_to_silence(finding) : ""));
}

void Findings::finish() {
    for (const auto& [collective, parts] : std::exchange(incomplete_, {})) conclude(merged(parts));
    for (auto& [headline, warning] : warnings_) {
        warning.parties = in_rank_order(std::move(warning.parties));
        show("warning", warning);
    }
    std::map<int, std::vector<Rank>> unnamed;
    for (const auto& [gist, known] : errors_) {
        for (const auto& [rank, named] : known.involved) {
            if (!named) unnamed[known.number].push_back(rank);
        }
    }
    for (const auto& [number, ranks] : unnamed)
        console_.say(text("check: error {} also involves {}", number, ranks_in_words(ranks)));
    console_.say(text("check: {}, {}{}", counted(errors_.size(), "error"), counted(warnings_.size(), "warning"),
                      silenced_.empty() ? "" : text(", {} silenced", counted(silenced_.size(), "finding"))));
    if (!errors_.empty()) verdict_.end_job(status_for_errors, "");
}

}  // namespace chorus::launcher
