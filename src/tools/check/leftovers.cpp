#include "tools/check/leftovers.hpp"

#include <map>

#include "tools/check/notes.hpp"
#include "tools/check/one_sided.hpp"
#include "tools/check/reporting.hpp"
#include "tools/check/state.hpp"

namespace chorus::tools {
namespace {

std::string headline_for(Number number, Kind kind) {
    if (kind == Kind::request && Object::find<Request>(number)->active()) return "requests are never completed";
    if (kind == Kind::message) return "messages are probed and never received";
    return text("{}s are never {}", noun_for(kind), kind == Kind::file ? "closed" : "freed");
}

}  // namespace

void remember_origin(const Object& object, bool (*still_held)(Number)) {
    process.check->origins[object.number()] = {object.object_kind(), &current_site(), still_held};
}

void report_leftovers(Worker& worker) {
    report_open_epochs();
    worker.service<Notes>().report_unreceived_messages();
    std::map<std::pair<std::string, const Site*>, Count> counts;
    for (const auto& [number, origin] : std::exchange(process.check->origins, {})) {
        if (origin.still_held(number)) ++counts[{headline_for(number, origin.kind), origin.site}];
    }
    for (const auto& [leak, count] : counts)
        report(
            {Mistake::leak, Severity::warning, leak.first, {own_part(*leak.second, text("makes {} of them", count))}});
}

}  // namespace chorus::tools
