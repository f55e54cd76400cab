#include "io/team.hpp"

#include <array>

#include "coll/operations.hpp"
#include "construct/communicators.hpp"

namespace chorus {

Team::Team(Comm& parent, std::string_view filename)
    : comm(hidden_child_of(parent, parent.group)),
      name(mix(comm->context(Channel::collective), comm->group->fingerprint())) {
    comm->name = text("file '{}'", filename);
    comm->revoke_with(parent);
}

Collective Team::next_step(Schedule& schedule) const {
    if (!schedule.depend_on(*comm)) throw Error(comm->failure);
    Selection& selection = Selection::of(*comm);
    step_ = {"", comm.get(), selection.next_tag()};
    schedule.label = &step_;
    return {schedule, *comm, step_.tag, &selection.area()};
}

Task Team::allgather(Schedule& schedule, Buffer own, Buffer all) const {
    const Algorithm& algorithm = Selection::of(*comm).choose_for_step(coll::allgather, {.bytes = own.size()});
    return coll::allgather.function_of(algorithm)(next_step(schedule), own, Blocks(all, own.size()));
}

Task Team::fail_with(Schedule& schedule, Rank culprit, ErrorCode culprits, ErrorCode own) const {
    std::array<char, 512> cause{};
    if (rank() == culprit) std::string_view(error_with(own).what()).copy(cause.data(), cause.size() - 1);
    co_await coll::bcast_binomial(next_step(schedule), bytes_of(cause), culprit);
    co_await schedule.pending();
    if (own != 0) throw error_with(own);
    fail(class_of(culprits), "on rank {}: {}", culprit, static_cast<const char*>(cause.data()));
}

void Team::require_same(Count value, const char* argument) {
    const Contributions<Count> all = gather([&] { return value; });
    for (Rank rank = 1; rank < size(); ++rank) {
        if (all[rank].value != all[0].value)
            fail(Err::not_same, "{} must be the same on every rank, but ranks 0 and {} differ", argument, rank);
    }
}

}  // namespace chorus
