#include "coll/selection.hpp"

#include <set>

#include "base/log.hpp"
#include "base/parameters.hpp"
#include "coll/rules.hpp"

namespace chorus {
namespace {

struct Settings {
    std::array<int, provider_names.size()> priorities{};
    std::array<Provider, provider_names.size()> best_first{};
    std::array<const Parameter*, AnyCatalog::capacity> forced{};  ///< Null where the choice is automatic.
    std::vector<Rule> rules;
    Count crossover = 0;
    bool reproducible = false;
    bool log = false;
};
constinit Immortal<Settings> settings;

int priority_of(Provider provider) { return settings->priorities[static_cast<int>(provider)]; }
bool is_automatic(std::string_view algorithm) { return lower_case(trimmed(algorithm)) == "auto"; }

void warn_once(const AnyCatalog& operation, std::string_view algorithm, std::string_view origin,
               std::string_view problem) {
    static Immortal<std::set<std::string>> given;
    const std::string warning =
        text("warning: {} algorithm '{}' (from {}) {}; choosing automatically. The {} algorithms are: {}",
             operation.name, algorithm, origin, problem, operation.name, operation.algorithm_names());
    if (given->insert(warning).second) print_line(warning);
}

}  // namespace

void set_up_selection() {
    for (std::size_t i = 0; i < provider_names.size(); ++i) {
        settings->priorities[i] = static_cast<int>(parameter(text("coll_{}_priority", provider_names[i])).number);
        settings->best_first[i] = static_cast<Provider>(i);
    }
    std::ranges::stable_sort(settings->best_first, std::greater{}, priority_of);
    settings->crossover = parameter("coll_crossover").number;
    settings->reproducible = parameter("reproducible").number != 0;
    settings->log = logs("coll");
    if (const std::string& path = parameter("coll_rules").value; !path.empty()) settings->rules = read_rules(path);

    for (const AnyCatalog* operation : AnyCatalog::all()) {
        const Parameter& forced = parameter(text("coll_{}", operation->name));
        if (operation->find(forced.value) != nullptr) {
            settings->forced[operation->index] = &forced;
        } else if (!is_automatic(forced.value) && job().rank == 0) {
            warn_once(*operation, forced.value, forced.origin, "does not exist");
        }
    }
}

Selection::Selection(const Comm& comm)
    : comm_(comm),
      islands_(std::ranges::all_of(comm.group->members, shares_memory_with) ? nullptr
                                                                            : std::make_unique<Islands>(comm)),
      boards_{Board(islands_ ? *islands_->home->group : *comm.group), Board(boards_[0].group()),
              Board(boards_[0].group()), Board(boards_[0].group())} {}

bool Selection::serves(Provider provider) const {
    switch (provider) {
        case Provider::self: return !comm_.inter() && comm_.size() == 1;
        case Provider::shared: return !comm_.inter() && !islands_;
        case Provider::hierarchical: return !comm_.inter() && islands_ && std::ssize(islands_->members) < comm_.size();
        case Provider::general: return !comm_.inter();
        case Provider::inter: return comm_.inter();
    }
    return false;
}

const char* Selection::obstacle(const AnyCatalog& operation, const Algorithm& algorithm, const Demand& demand) const {
    const Terms& terms = algorithm.terms;
    if (!serves(algorithm.provider)) return "does not serve this kind of communicator";
    if (terms.needs_separate_buffers && demand.in_place) return "does not work in place";
    if (terms.needs_predefined_op && demand.user_op) return "needs a predefined operation";
    if (terms.needs_commutative_op && demand.ordered) return "needs a commutative operation";
    if (settings->reproducible && !terms.reproducible && comm_.size() > 1 && !comm_.inter() &&
        std::ranges::any_of(operation.algorithms(), &Terms::reproducible, &Algorithm::terms)) {
        return "is ruled out by CHORUS_REPRODUCIBLE";
    }
    return nullptr;
}

Selection::Verdict Selection::forced(const AnyCatalog& operation, const Demand& demand) const {
    const Parameter* by_parameter = settings->forced[operation.index];
    std::string_view name = by_parameter != nullptr ? std::string_view(by_parameter->value) : "";
    std::string origin = by_parameter != nullptr ? by_parameter->origin : "";
    for (const auto& [key, value] : comm_.hints.entries()) {
        if (!lower_case(key).ends_with(text("coll_{}", operation.name))) continue;
        name = value;
        origin = text("the info key {}", key);
    }
    if (origin.empty() || is_automatic(name)) return {};

    const Algorithm* algorithm = operation.find(name);
    const char* problem = algorithm != nullptr ? obstacle(operation, *algorithm, demand) : "does not exist";
    if (problem == nullptr) return {algorithm, "forced by " + origin};
    if (comm_.rank() == 0) warn_once(operation, name, origin, problem);
    return {};
}

Selection::Verdict Selection::by_rules_file(const AnyCatalog& operation, const Demand& demand) const {
    for (const Rule& rule : settings->rules) {
        if (rule.operation != &operation || !rule.covers(comm_.size(), demand.bytes)) continue;
        if (priority_of(rule.algorithm->provider) == 0 || obstacle(operation, *rule.algorithm, demand) != nullptr)
            continue;
        return {rule.algorithm,
                settings->log ? text("rules file {}, line {}", parameter("coll_rules").value, rule.line) : ""};
    }
    return {};
}

Selection::Verdict Selection::built_in(const AnyCatalog& operation, const Demand& demand) const {
    const Situation situation{demand.bytes, comm_.size(), !islands_ && job().crowded,
                              comm_.size() <= settings->crossover};
    const Algorithm* last_resort = nullptr;
    for (const Provider provider : settings->best_first) {
        const bool built_on_messages = provider == Provider::general || provider == Provider::inter;
        if (priority_of(provider) == 0 && !built_on_messages) continue;
        for (const Algorithm& algorithm : operation.algorithms()) {
            if (algorithm.provider != provider || obstacle(operation, algorithm, demand) != nullptr) continue;
            if (algorithm.terms.when == nullptr || algorithm.terms.when(situation)) {
                return {&algorithm, settings->log ? text("built-in rule, at priority {}", priority_of(provider)) : ""};
            }
            if (built_on_messages) last_resort = &algorithm;
        }
    }
    if (last_resort == nullptr)
        fail(Err::comm, "comm is an intercommunicator, on which {} is not defined", operation.name);
    return {last_resort, "no other may be used"};
}

const Algorithm& Selection::choose_afresh(const AnyCatalog& operation, const Demand& demand) const {
    Verdict verdict = forced(operation, demand);
    if (verdict.algorithm == nullptr) verdict = by_rules_file(operation, demand);
    if (verdict.algorithm == nullptr) verdict = built_in(operation, demand);
    if (settings->log && comm_.rank() == 0) {
        const std::string bytes = demand.bytes != Demand::unknown ? text(", {} bytes", demand.bytes) : "";
        say(text("coll: {} on {} ({} ranks{}): {} from the {} provider: {}", operation.name, comm_.label(),
                 comm_.size(), bytes, verdict.algorithm->name,
                 provider_names[static_cast<int>(verdict.algorithm->provider)], verdict.reason));
    }
    return *verdict.algorithm;
}

}  // namespace chorus
