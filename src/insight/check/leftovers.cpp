#include "insight/check/leftovers.hpp"

#include <map>
#include <optional>
#include <unordered_map>

#include "construct/lifecycle.hpp"
#include "insight/check/agreement.hpp"
#include "insight/check/notes.hpp"
#include "insight/check/report.hpp"

namespace chorus::insight {
namespace {

struct Origin {
    Kind kind;
    const Site* site;
    bool (*still_held)(Number);
};

/// Numbers are reused, so this does not grow with the number of handles ever made.
std::unordered_map<Number, Origin>& origins() {
    static Immortal<std::unordered_map<Number, Origin>> origins;
    return *origins;
}

std::string headline_for(Number number, Kind kind) {
    if (kind == Kind::request && Object::find<Request>(number)->active()) return "requests are never completed";
    if (kind == Kind::message) return "messages are probed and never received";
    return text("{}s are never {}", noun_for(kind), kind == Kind::file ? "closed" : "freed");
}

}  // namespace

void remember_origin(const Object& object, bool (*still_held)(Number)) {
    origins()[object.number()] = {object.object_kind(), &current_site(), still_held};
}

void check_finalize(Comm& world) {
    std::optional<Discarding> discarding;
    if (lifecycle.users == 1) discarding.emplace();  // An open session may yet receive.
    // No rank stops discarding until all have seen their freed sends taken.
    Request::finish_abandoned();
    check_collective(world, {}, true);
}

void report_leftovers() {
    report_unreceived_messages();
    std::map<std::pair<std::string, const Site*>, Count> counts;
    for (const auto& [number, origin] : std::exchange(origins(), {})) {
        if (origin.still_held(number)) ++counts[{headline_for(number, origin.kind), origin.site}];
    }
    for (const auto& [leak, count] : counts)
        report({Severity::warning, leak.first, {own_part(*leak.second, text("makes {} of them", count))}});
}

}  // namespace chorus::insight
