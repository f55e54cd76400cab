#include "tools/check/access_log.hpp"

#include <algorithm>
#include <set>

#include "base/encoding.hpp"
#include "tools/check/reporting.hpp"

namespace chorus::tools {
namespace {

using Effect = LoggedAccess::Effect;

/// One piece of an access.
struct Touch {
    AddressRange range;
    const LoggedAccess* access;
    const AccessLog* log;
};

enum class Clash : std::uint8_t { none, same_values, operations, elements, data };

/// Nothing is known of the order of two origins' calls, so an access that is over early may have come first.
bool concurrent(const Touch& one, const Touch& other) {
    const LoggedAccess& first = *one.access;
    const LoggedAccess& second = *other.access;
    if (one.log != other.log) return first.over == LoggedAccess::never && second.over == LoggedAccess::never;
    return one.access != other.access && first.issued < second.over && second.issued < first.over;
}

Clash clash_of(const Touch& one, const Touch& other) {
    const LoggedAccess& first = *one.access;
    const LoggedAccess& second = *other.access;
    if ((!first.writes() && !second.writes()) || !concurrent(one, other)) return Clash::none;
    if (!first.atomic() || !second.atomic()) {
        const bool alike = first.effect == second.effect && first.has_digest && second.has_digest &&
                           one.range == other.range && first.digest == second.digest;
        return alike ? Clash::same_values : Clash::data;
    }
    // The pieces of a pair with padding are not whole elements.
    const bool aligned = first.update.index != 0 || (one.range.start - other.range.start) % first.element_size == 0;
    if (first.update.value != second.update.value || first.update.index != second.update.index || !aligned)
        return Clash::elements;
    // One origin's accumulates keep their order.
    const bool mixed = first.writes() && second.writes() && first.update.op != second.update.op && one.log != other.log;
    return mixed ? Clash::operations : Clash::none;
}

void report_clash(Clash clash, Touch one, Touch other, const Window& window, Rank target) {
    constexpr std::array headlines{
        "", "one-sided accesses put the same values into the same bytes with nothing to order them",
        "ranks accumulate into the same bytes with different operations in one epoch",
        "concurrent accumulates into the same bytes disagree on the elements there",
        "one-sided accesses to the same bytes conflict, with nothing to order them"};
    if (std::pair(other.log->origin, other.access->issued) < std::pair(one.log->origin, one.access->issued))
        std::swap(one, other);
    const auto party = [&](const Touch& touch) {
        return touch.log->party(touch.access->site, deed_of(*touch.access, touch.range, window, target));
    };
    report_once({Mistake::conflict,
                 clash >= Clash::elements ? Severity::error : Severity::warning,
                 headlines[static_cast<int>(clash)],
                 {party(one), party(other)}});
}

std::vector<Touch> touches_in_order(std::span<const AccessLog> logs) {
    std::vector<Touch> touches;
    for (const AccessLog& log : logs) {
        for (const LoggedAccess& access : log.accesses) {
            for (const AddressRange range : access.ranges) touches.push_back({range, &access, &log});
        }
    }
    std::ranges::stable_sort(touches, {}, [](const Touch& touch) { return touch.range.start; });
    return touches;
}

}  // namespace

int AccessLog::number_of(const Site& site) {
    const auto [entry, is_new] = site_numbers.try_emplace(&site, static_cast<int>(sites.size()));
    if (is_new) sites.push_back(site.encoded);
    return entry->second;
}

Party AccessLog::party(int site, std::string deed) const {
    return {origin, decoded<CallSite>(sites.at(site)), std::move(deed)};
}

std::string deed_of(const LoggedAccess& access, AddressRange range, const Window& window, Rank target) {
    const std::string place = window.flavor == WindowFlavor::dynamic
                                  ? text("{} bytes at {:#x}", range.size(), range.start)
                                  : text("bytes {} to {}", range.start, range.end - 1);
    const char* verb = access.effect == Effect::put ? "writes" : access.writes() ? "updates" : "reads";
    std::string deed = text("{} {} of rank {}", verb, place, (*window.comm->group)[target]);
    if (!access.atomic()) return deed;
    const auto op = static_cast<OpKind>(access.update.op);
    return text("{} as {}{}{}", deed, access.update.index != 0 ? "pairs with " : "",
                name_of(static_cast<Basic>(access.update.value)),
                op == rma::Update::compare_and_swap ? "" : text(", with {}", name_of(op)));
}

bool report_conflicts(const Window& window, Rank target, std::span<const AccessLog> logs) {
    // A counter may be updated a great many times in an epoch, and comparing all pairs would take too long.
    constexpr std::size_t most_compared = 16;
    std::vector<Touch> open;  // Those that reach the start of the next one, the latest last.
    std::set<std::tuple<Clash, const AccessLog*, int, int>> reported;
    bool found_error = false;
    for (const Touch& touch : touches_in_order(logs)) {
        std::erase_if(open, [&](const Touch& earlier) { return earlier.range.end <= touch.range.start; });
        for (const Touch& earlier : open) {
            const Clash clash = clash_of(earlier, touch);
            found_error |= clash >= Clash::elements;
            if (clash != Clash::none &&
                reported.emplace(clash, touch.log, touch.access->site, earlier.access->site).second)
                report_clash(clash, earlier, touch, window, target);
        }
        if (open.size() == most_compared)
            open.erase(std::ranges::min_element(open, {}, [](const Touch& earlier) { return earlier.range.end; }));
        open.push_back(touch);
    }
    return found_error;
}

void report_stores(const Window& window, std::span<const AccessLog> logs) {
    for (const AccessLog& log : logs) {
        std::set<int> reported;
        for (const LoggedAccess& access : log.accesses) {
            if (!access.has_digest || access.over != LoggedAccess::never || reported.contains(access.site)) continue;
            const AddressRange range = access.ranges.at(0);
            const Buffer place(displace(nullptr, window.own().base + range.start), range.size());
            if (!window.regions.cover(place) || !has_changed(window.own_place(place), access.digest)) continue;
            reported.insert(access.site);
            report_once({Mistake::conflict,
                         Severity::error,
                         "window memory is changed during a one-sided access to it",
                         {log.party(access.site, deed_of(access, range, window, window.comm->rank())),
                          own_part(current_site(), "ends the epoch, and finds other values there")}});
        }
    }
}

}  // namespace chorus::tools
