// Choosing an algorithm for a call on a communicator, and starting it.
#pragma once

#include "coll/nodes.hpp"
#include "coll/select/catalog.hpp"
#include "coll/select/retained_arguments.hpp"
#include "coll/shm/shared_area.hpp"
#include "engine/progress/call.hpp"
#include "engine/progress/wait.hpp"

namespace chorus {

/// Reads the parameters and the rules file, and warns of forced algorithms that do not exist.
void set_up_selection(Worker& worker);

struct SelectionSettings;

/// A communicator's providers and its table of choices. Made at its first collective, so idle ones cost nothing.
class Selection final : public Comm::Extension, public Pooled {
public:
    static Selection& of(Comm& comm) {
        if (!comm.collectives) [[unlikely]]
            comm.collectives = std::make_unique<Selection>(comm);
        return static_cast<Selection&>(*comm.collectives);
    }

    static Selection& of(const Collective& coll) { return static_cast<Selection&>(*coll.comm().collectives); }

    explicit Selection(const Comm& comm);

    const Algorithm& choose(const AnyCatalog& operation, const SelectionKey& key) {
        Choice& last = choices_[operation.index];
        if (__builtin_expect(last.algorithm == nullptr || last.key != key, 0))
            last = {key, &choose_afresh(operation, SelectionKey(key))};
        return *last.algorithm;
    }

    /// For a step of another collective, which the user's choices are not about.
    [[nodiscard]] const Algorithm& choose_for_step(const AnyCatalog& operation, SelectionKey key) {
        key.for_step = true;
        return choose(operation, key);
    }

    /// Why `algorithm` cannot run such a call, or null if it can.
    [[nodiscard]] const char* obstacle(const AnyCatalog& operation, const Algorithm& algorithm,
                                       const SelectionKey& key) const;

    /// Collectives keep order, and match, only within their lane. The standard asks for one order among the program's
    /// blocking and nonblocking ones, but the other MPIs do not, and programs have come to rely on that. The library's
    /// own, and MPI_Finalize's, are kept apart so that a rank which has gone astray cannot stand in for a collective.
    enum Lane : std::uint8_t { blocking, nonblocking, internal, finalizing };
    static constexpr auto lanes = std::to_array({blocking, nonblocking, internal, finalizing});

    /// Each collective has a tag of its own, whose low bits are its lane. A persistent one keeps it, so those come from
    /// a range that does not wrap around until 2^30 more have been made.
    int next_tag(Lane lane = blocking) { return tag_for(calls_[lane]++, lane); }
    [[nodiscard]] int coming_tag(Lane lane) const { return tag_for(calls_[lane], lane); }
    int next_persistent_tag() { return static_cast<int>(tags_of_a_kind + persistent_calls_++ % tags_of_a_kind); }

    /// Only where the ranks do not all share memory.
    [[nodiscard]] const Nodes& nodes() const { return *nodes_; }

    /// Among the ranks that share memory with this one.
    SharedArea& area(Lane lane = blocking) { return areas_[lane]; }

private:
    static constexpr unsigned tags_of_a_kind = 1U << 30;

    static int tag_for(unsigned call, Lane lane) {
        return static_cast<int>((lanes.size() * call + lane) % tags_of_a_kind);
    }

    struct Choice {
        SelectionKey key;
        const Algorithm* algorithm = nullptr;
    };

    struct Verdict {
        const Algorithm* algorithm = nullptr;
        std::string reason;
    };

    void hints_changed() override { choices_ = {}; }
    [[nodiscard]] const Algorithm& choose_afresh(const AnyCatalog& operation, const SelectionKey& key) const;
    [[nodiscard]] Verdict forced(const AnyCatalog& operation, const SelectionKey& key) const;
    [[nodiscard]] Verdict by_rules_file(const AnyCatalog& operation, const SelectionKey& key) const;
    [[nodiscard]] Verdict built_in(const AnyCatalog& operation, const SelectionKey& key) const;
    [[nodiscard]] bool serves(Provider provider) const;
    [[nodiscard]] int node_count() const { return nodes_ ? nodes_->layout.node_count() : 1; }

    const Comm& comm_;
    SelectionSettings& settings_;
    std::unique_ptr<Nodes> nodes_;
    std::array<SharedArea, lanes.size()> areas_;
    std::array<unsigned, lanes.size()> calls_{};
    unsigned persistent_calls_ = 0;
    std::array<Choice, AnyCatalog::capacity> choices_{};
};

/// Runs `make_task(collective)` on `comm` to its end, as the next collective of `lane`. Throws its error.
template <Selection::Lane lane = Selection::internal, class MakeTask>
void run_blocking(Comm& comm, MakeTask make_task) {
    Selection& selection = Selection::of(comm);
    const int tag = selection.next_tag(lane);
    run_to_end(
        comm.worker,
        [&](Schedule& schedule) {
            // Revoking MPI_COMM_WORLD must not let a rank leave before the others.
            const bool spared = lane == Selection::finalizing && !comm.worker.job.fault_tolerant;
            if (!spared && !schedule.depend_on(comm)) return Task();
            return make_task(Collective(schedule, comm, tag, &selection.area(lane)));
        },
        [&comm, tag](Needs& needs) { needs.add(comm, tag); });
}

template <Selection::Lane lane = Selection::internal, class... Arguments>
void run_blocking(Comm& comm, const Catalog<Arguments...>& operation, const SelectionKey& key,
                  const std::type_identity_t<Arguments>&... arguments) {
    const auto algorithm = operation.function_of(Selection::of(comm).choose(operation, key));
    run_blocking<lane>(comm, [&](const Collective& coll) { return algorithm(coll, arguments...); });
}

/// A collective's request, not yet started. Its algorithm and tag are settled now, and a persistent one gets a shared
/// area of its own, because ranks may start persistent collectives in different orders.
template <Selection::Lane lane = Selection::nonblocking, class... Arguments>
Ref<Request> make_request(Comm& comm, const Catalog<Arguments...>& operation, const SelectionKey& key, bool persistent,
                          RetainedArguments retained, const std::type_identity_t<Arguments>&... arguments) {
    Selection& selection = Selection::of(comm);
    const Algorithm& chosen = selection.choose(operation, key);
    const bool uses_area = chosen.provider == Provider::shared || chosen.provider == Provider::hierarchical;
    auto own_area = persistent && uses_area
                        ? std::make_unique<SharedArea>(selection.area().group(), SharedArea::for_overlap)
                        : nullptr;
    SharedArea* area = own_area ? own_area.get() : &selection.area(lane);
    const int tag = persistent ? selection.next_persistent_tag() : selection.next_tag(lane);
    const Schedule::Label label{Call::current() != nullptr ? Call::current()->name() : "", &comm, tag};
    Ref<Request> request = make_task_request(
        comm.worker, &comm,
        [algorithm = operation.function_of(chosen), &comm, label, area, own_area = std::move(own_area),
         retained = std::move(retained), runs = 0U, arguments...](Schedule& schedule) mutable {
            schedule.label = &label;
            if (!schedule.depend_on(comm)) return Task();
            return algorithm(Collective(schedule, comm, label.tag, area, runs++), arguments...);
        });
    request->persistent = persistent;
    request->collective = true;
    return request;
}

}  // namespace chorus
