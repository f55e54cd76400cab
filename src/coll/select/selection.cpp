#include "coll/select/selection.hpp"

#include <set>

#include "coll/select/rules.hpp"
#include "process/log.hpp"
#include "process/parameters.hpp"

namespace chorus {
/// What the parameters and the rules file say.
struct SelectionSettings final : Service {
    static constexpr ServiceId id = ServiceId::collectives;
    explicit SelectionSettings(const Worker& worker);

    [[nodiscard]] int priority_of(Provider provider) const { return priorities[static_cast<int>(provider)]; }
    void warn_once(const AnyCatalog& operation, std::string_view algorithm, std::string_view origin,
                   std::string_view problem);

    std::array<int, provider_names.size()> priorities{};
    std::array<Provider, provider_names.size()> best_first{};
    std::array<const Parameter*, AnyCatalog::capacity> forced{};  ///< Null where the choice is automatic.
    std::optional<RuleIndex> rules;
    Count crossover = parameter("coll_crossover").number;
    bool reproducible = parameter("reproducible").number != 0;
    bool log = logs("coll");
    std::set<std::string> warnings_given;
};

namespace {

bool is_automatic(std::string_view algorithm) { return lower_case(trimmed(algorithm)) == "auto"; }

}  // namespace

SelectionSettings::SelectionSettings(const Worker& worker) {
    for (std::size_t i = 0; i < provider_names.size(); ++i) {
        priorities[i] = static_cast<int>(parameter(text("coll_{}_priority", provider_names[i])).number);
        best_first[i] = static_cast<Provider>(i);
    }
    std::ranges::stable_sort(best_first, std::greater{}, [&](Provider provider) { return priority_of(provider); });
    if (const std::string& path = parameter("coll_rules").value; !path.empty()) rules.emplace(read_rules(path));
    for (const AnyCatalog* operation : AnyCatalog::all()) {
        const Parameter& wish = parameter(text("coll_{}", operation->name));
        if (operation->find(wish.value) != nullptr) {
            forced[operation->index] = &wish;
        } else if (!is_automatic(wish.value) && worker.job.rank == 0) {
            warn_once(*operation, wish.value, wish.origin, "does not exist");
        }
    }
}

void SelectionSettings::warn_once(const AnyCatalog& operation, std::string_view algorithm, std::string_view origin,
                                  std::string_view problem) {
    const std::string warning =
        text("warning: {} algorithm '{}' (from {}) {}; choosing automatically. The {} algorithms are: {}",
             operation.name, algorithm, origin, problem, operation.name, operation.algorithm_names());
    if (warnings_given.insert(warning).second) print_line(warning);
}

void set_up_selection(Worker& worker) { worker.service<SelectionSettings>(); }

Selection::Selection(const Comm& comm)
    : comm_(comm),
      settings_(comm.worker.service<SelectionSettings>()),
      nodes_(comm.group->shares_memory() ? nullptr : std::make_unique<Nodes>(comm)),
      areas_{SharedArea(nodes_ ? *nodes_->local->group : *comm.group),
             SharedArea(areas_[0].group(), SharedArea::for_overlap), SharedArea(areas_[0].group()),
             SharedArea(areas_[0].group())} {}

bool Selection::serves(Provider provider) const {
    switch (provider) {
        case Provider::self: return !comm_.inter() && comm_.size() == 1;
        case Provider::shared: return !comm_.inter() && !nodes_;
        case Provider::hierarchical: return !comm_.inter() && nodes_ && nodes_->layout.node_count() < comm_.size();
        case Provider::general: return !comm_.inter();
        case Provider::inter: return comm_.inter();
    }
    return false;
}

const char* Selection::obstacle(const AnyCatalog& operation, const Algorithm& algorithm,
                                const SelectionKey& key) const {
    const Constraints& constraints = algorithm.constraints;
    if (!serves(algorithm.provider)) return "does not serve this kind of communicator";
    if (constraints.needs_separate_buffers && key.in_place) return "does not work in place";
    if (constraints.needs_commutative_op && key.ordered) return "needs a commutative operation";
    if (constraints.needs_consecutive_ranks && !nodes_->layout.consecutive)
        return "needs each node's ranks to be consecutive";
    if (constraints.needs_relay_plan && !(comm_.topology && comm_.topology->relay_plan))
        return "needs a rank with CHORUS_COLL_RELAY_DEGREE neighbours on other nodes";
    if (settings_.reproducible && !constraints.reproducible && comm_.size() > 1 && !comm_.inter() &&
        std::ranges::any_of(operation.algorithms(), &Constraints::reproducible, &Algorithm::constraints)) {
        return "is ruled out by CHORUS_REPRODUCIBLE";
    }
    return nullptr;
}

Selection::Verdict Selection::forced(const AnyCatalog& operation, const SelectionKey& key) const {
    const Parameter* by_parameter = settings_.forced[operation.index];
    std::string_view name = by_parameter != nullptr ? std::string_view(by_parameter->value) : "";
    std::string origin = by_parameter != nullptr ? by_parameter->origin : "";
    for (const auto& [hint, value] : comm_.hints.entries()) {
        if (!lower_case(hint).ends_with(text("coll_{}", operation.name))) continue;
        name = value;
        origin = text("the info key {}", hint);
    }
    if (origin.empty() || is_automatic(name)) return {};

    const Algorithm* algorithm = operation.find(name);
    const char* problem = algorithm != nullptr ? obstacle(operation, *algorithm, key) : "does not exist";
    if (problem == nullptr) return {algorithm, "forced by " + origin};
    if (comm_.rank() == 0) settings_.warn_once(operation, name, origin, problem);
    return {};
}

Selection::Verdict Selection::by_rules_file(const AnyCatalog& operation, const SelectionKey& key) const {
    if (!settings_.rules) return {};
    const GroupShape shape{comm_.size(), node_count(), nodes_ ? LocalityLevel::cluster : comm_.group->locality().level};
    const Rule* first = nullptr;
    for (const Algorithm& algorithm : operation.algorithms()) {
        const Rule* rule = settings_.rules->first_for(operation, algorithm, shape, key.bytes);
        if (rule == nullptr || (first != nullptr && first < rule)) continue;
        if (settings_.priority_of(algorithm.provider) != 0 && obstacle(operation, algorithm, key) == nullptr)
            first = rule;
    }
    if (first == nullptr) return {};
    return {first->algorithm,
            settings_.log ? text("rules file {}, line {}", parameter("coll_rules").value, first->line) : ""};
}

Selection::Verdict Selection::built_in(const AnyCatalog& operation, const SelectionKey& key) const {
    const bool oversubscribed = nodes_ ? nodes_->layout.oversubscribed : comm_.worker.tuning.task_switch_per_step;
    const RuleInput input{key.bytes,
                          comm_.size(),
                          node_count(),
                          oversubscribed,
                          comm_.size() <= settings_.crossover,
                          !nodes_ && Locality::has_levels(*comm_.group)};
    const Algorithm* last_resort = nullptr;
    for (const Provider provider : settings_.best_first) {
        const bool built_on_messages = provider == Provider::general || provider == Provider::inter;
        if (settings_.priority_of(provider) == 0 && !built_on_messages) continue;
        for (const Algorithm& algorithm : operation.algorithms()) {
            if (algorithm.provider != provider || obstacle(operation, algorithm, key) != nullptr) continue;
            if (algorithm.constraints.when == nullptr || algorithm.constraints.when(input)) {
                return {&algorithm,
                        settings_.log ? text("built-in rule, at priority {}", settings_.priority_of(provider)) : ""};
            }
            if (built_on_messages) last_resort = &algorithm;
        }
    }
    if (last_resort == nullptr)
        fail(Err::comm, "comm is an intercommunicator, on which {} is not defined", operation.name);
    return {last_resort, "no other may be used"};
}

const Algorithm& Selection::choose_afresh(const AnyCatalog& operation, const SelectionKey& key) const {
    if (key.for_step) return *built_in(operation, key).algorithm;
    Verdict verdict = forced(operation, key);
    if (verdict.algorithm == nullptr) verdict = by_rules_file(operation, key);
    if (verdict.algorithm == nullptr) verdict = built_in(operation, key);
    if (settings_.log && comm_.rank() == 0) {
        const std::string bytes = key.bytes != SelectionKey::unknown ? text(", {} bytes", key.bytes) : "";
        say(text("coll: {} on {} ({} ranks{}): {} from the {} provider: {}", operation.name, comm_.label(),
                 comm_.size(), bytes, verdict.algorithm->name,
                 provider_names[static_cast<int>(verdict.algorithm->provider)], verdict.reason));
    }
    return *verdict.algorithm;
}

}  // namespace chorus
