#include "recovery/recovery.hpp"

#include "engine/progress/wait.hpp"
#include "recovery/agreement.hpp"
#include "recovery/revocation.hpp"
#include "runtime/reports.hpp"

namespace chorus::recovery {
namespace {

class FlagAgreement final : public Agreement {
public:
    FlagAgreement(Comm& comm, int& flag) : Agreement(comm, flag), result_(flag) {}

private:
    ErrorCode conclude(std::uint32_t flag, const Group& /*failed*/, bool acknowledged_by_all) override {
        result_ = static_cast<int>(flag);
        return acknowledged_by_all ? 0 : code_of(Err::proc_failed);
    }

    int& result_;
};

/// The members may differ in how many children they have made, if a constructor has failed on some. So the lineage
/// comes from the agreement's number.
class Shrinking final : public Agreement {
public:
    explicit Shrinking(Comm& comm)
        : Agreement(comm, 0),
          survivors(make<Comm>(mix(~comm.lineage, number_), comm.group, comm.inter() ? comm.partners : nullptr)) {
        survivors->error_handler = comm.error_handler;
    }

    const Ref<Comm> survivors;

private:
    ErrorCode conclude(std::uint32_t /*flag*/, const Group& failed, bool /*acknowledged_by_all*/) override {
        const Ref<Group> remote = comm_.inter() ? difference_of(*comm_.partners, failed) : nullptr;
        if (remote && remote->size() == 0) comm_.worker.failures.note_revocation(survivors->lineage);
        survivors->shrink_to(difference_of(*comm_.group, failed), remote);
        return 0;
    }
};

}  // namespace

void set_up(Worker& worker) {
    worker.service<Revocations>();
    worker.service<Agreements>();
}

void revoke(const Comm& comm) { comm.worker.service<Revocations>().revoke(comm); }

Ref<Group> failed_members(const Comm& comm, int most) {
    const std::span all(comm.failed);
    return make<Group>(comm.worker, RangeList(all.first(std::min<std::size_t>(most, all.size()))), comm.group->session);
}

void acknowledge(Comm& comm, int count) {
    const int wanted = std::min(count, static_cast<int>(comm.failed.size()));
    if (wanted <= comm.acknowledged) return;
    comm.acknowledged = wanted;
    comm.worker.failures.review_receives();
}

Ref<Request> agree(Comm& comm, int& flag) { return make<FlagAgreement>(comm, flag); }

Ref<Request> shrink(Comm& comm, Ref<Comm>& survivors) {
    const Ref<Shrinking> request = make<Shrinking>(comm);
    survivors = request->survivors;
    return request;
}

void watch_guests(const Group& group) {
    Worker& worker = group.worker;
    if (!worker.job.fault_tolerant || !group.has_guests()) return;
    std::vector<PeerId> guests;
    std::ranges::copy_if(group.members, std::back_inserter(guests),
                         [&](PeerId id) { return worker.peers.is_guest(id); });
    for (const PeerId guest : guests) worker.service<Agreements>().greet(guest);
    // Later, a call that is refused would not tell one that has died from one that has finalized.
    for (const PeerId guest : guests) wait_until(worker, [&] { return !worker.endpoints[guest].has_backlog(); });
}

/// The launcher stands in for a last agreement, whose own decision nobody would stay to repeat.
bool take_leave(Worker& worker, bool world) {
    auto& agreements = worker.service<Agreements>();
    agreements.say_farewell();
    if (!worker.job.fault_tolerant || !(world || agreements.used())) return false;
    wait_until(worker, [&] { return agreements.has_all_farewells(); }, "MPI_Finalize in a connected job");
    const std::atomic<int>& dismissals = worker.job.state->dismissals;
    const int earlier = dismissals;
    worker.job.state->leavings = earlier + 1;
    if (!worker.job.launcher->report(Topic::leaving, ""))
        fail(Err::other, "cannot tell mpiexec that this rank is leaving");
    wait_until(worker, [&] { return dismissals != earlier; }, "MPI_Finalize on the other ranks");
    return true;
}

}  // namespace chorus::recovery
