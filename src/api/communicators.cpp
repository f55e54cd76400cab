// Communicators.
#include "construct/communicators.hpp"

#include "api/entry.hpp"
#include "construct/intercommunicators.hpp"
#include "startup/lifecycle.hpp"

namespace chorus::api {
namespace {

void comm_rank(const Comm& comm, Out<RankFamily> rank) { rank.set(comm.rank()); }
void comm_size(const Comm& comm, int& size) { size = comm.size(); }
void comm_group(const Comm& comm, HandleOut<Group> group) { group.set(comm.group); }
void comm_test_inter(const Comm& comm, int& flag) { flag = comm.inter(); }
void comm_compare(const Comm& left, const Comm& right, Out<Comparison> result) { result.set(compare(left, right)); }
void comm_set_info(Comm& comm, const Hints& hints) { comm.apply_hints(hints); }
void comm_get_info(const Comm& comm, HandleOut<Info> info) {
    Hints nameable;  // Open MPI's limit is below the length of one of the standard's keys.
    const Hints all = comm.hints_in_use();
    for (const auto& [key, value] : all.entries()) {
        if (key.size() < MPI_MAX_INFO_KEY) nameable.set(key, value);
    }
    info.set(make<Info>(std::move(nameable)));
}

void comm_remote_size(const Comm& comm, int& size) {
    require_inter(comm, "comm");
    size = comm.partners->size();
}

void comm_remote_group(const Comm& comm, HandleOut<Group> group) {
    require_inter(comm, "comm");
    group.set(comm.partners);
}

void comm_free(HandleInOut<Comm> comm) {
    prepare_to_free(*comm);
    comm.close();
}

Ref<Comm> duplicate_with(Comm& comm, const Hints& hints) {
    Ref<Comm> copy = duplicate(comm);
    copy->apply_hints(hints);
    return copy;
}

// Both forms do their collective part first, so that an attribute which refuses to be copied strands no other rank.

void comm_dup_with_info(Comm& comm, const Hints& hints, HandleOut<Comm> result) {
    await_members(comm);
    result.set(duplicate_with(comm, hints));
}

void comm_idup_with_info(Comm& comm, const Hints& hints, HandleOut<Comm> result, HandleOut<Request> out) {
    const Ref<Request> request = start_awaiting_members(comm);
    try {
        result.set(duplicate_with(comm, hints));
        out.set(request);
    } catch (const std::exception&) {
        request->abandon(worker());
        throw;
    }
}

void comm_dup(Comm& comm, HandleOut<Comm> result) { comm_dup_with_info(comm, {}, result); }
void comm_idup(Comm& comm, HandleOut<Comm> result, HandleOut<Request> request) {
    comm_idup_with_info(comm, {}, result, request);
}

void comm_split(Comm& comm, int color, int key, HandleOut<Comm> result) {
    if (color < 0 && color != MPI_UNDEFINED)
        fail(Err::arg, "color is {}, but must be MPI_UNDEFINED or not negative", color);
    result.set(split(comm, color, key));
}

void require_subgroup(const Group& group, const Comm& comm) {
    if (const int outsiders = difference_of(group, *comm.group)->size(); outsiders > 0) {
        fail(Err::group, "group has {} processes that are not in {}", outsiders, comm.label());
    }
}

void comm_create(Comm& comm, Group& group, HandleOut<Comm> result) {
    require_subgroup(group, comm);
    result.set(create(comm, group));
}

void comm_create_group(Comm& comm, Group& group, Named<int> tag, HandleOut<Comm> result) {
    require_intra(comm, "comm");
    require_subgroup(group, comm);
    const Ref<Comm> created = create_from_group(
        group, mix(comm.context(Channel::leaders), not_negative(tag.value, tag.name, Err::tag)), &comm);
    if (created) created->error_handler = comm.error_handler;
    result.set(created);
}

std::uint64_t label_for(std::string_view stringtag) {
    if (stringtag.size() > MPI_MAX_STRINGTAG_LEN)
        fail(Err::arg, "stringtag has {} characters, but the limit is {}", stringtag.size(), MPI_MAX_STRINGTAG_LEN);
    return fingerprint_of(stringtag);
}

Ref<Comm> equipped(Ref<Comm> comm, const Hints& hints, ErrorHandler& handler) {
    if (!comm) return comm;
    comm->apply_hints(hints);
    comm->error_handler = handler;
    return comm;
}

void comm_create_from_group(Group& group, std::string_view stringtag, const Hints& hints, ErrorHandler& handler,
                            HandleOut<Comm> result) {
    suited_to(Kind::comm, handler);
    result.set(equipped(create_from_group(group, label_for(stringtag)), hints, handler));
}

void intercomm_create(Comm& local, Named<Rank> leader, Named<MPI_Comm> peer_comm, Named<Rank> remote_leader,
                      Named<int> tag, HandleOut<Comm> result) {
    require_intra(local, "local_comm");
    result.set(create_intercomm(local, partner(leader, local), Meeting::arranged, [&] {
        const Comm& via = object<Comm>(peer_comm.value, peer_comm.name);
        const Context context = via.context(Channel::leaders);
        not_negative(tag.value, tag.name, Err::tag);
        return Bridge{(*via.partners)[partner(remote_leader, via)],
                      {context, via.rank(), tag.value},
                      {context, remote_leader.value, tag.value},
                      &via};
    }));
}

void intercomm_create_from_groups(Group& group, Named<Rank> leader, Named<MPI_Group> remote_group,
                                  Named<Rank> remote_leader, std::string_view stringtag, const Hints& hints,
                                  ErrorHandler& handler, HandleOut<Comm> result) {
    suited_to(Kind::comm, handler);
    const std::uint64_t label = label_for(stringtag);
    const bool empty_side = group.size() == 0 || number_of<Group>(remote_group.value) == group_empty;
    if (empty_side) return result.set({});
    if (group.own_rank == undefined) fail(Err::group, "local_group does not contain this process");
    const Ref<Comm> local = create_from_group(group, ~label);
    const Ref<Comm> joined = create_intercomm(*local, partner(leader, *local), Meeting::arranged, [&] {
        const Group& remote = object<Group>(remote_group.value, remote_group.name);
        const PeerId other =
            remote[checked_rank(remote_leader.value, remote_leader.name, remote.size(), "remote_group")];
        worker().peers.await_peers({other, 1});
        const auto from = [&](PeerId sender) {
            return Envelope{mix(label, fingerprint_of(worker().peers.identity_of(sender))), 0, 0};
        };
        return Bridge{other, from(group[group.own_rank]), from(other)};
    });
    result.set(equipped(joined, hints, handler));
}

void intercomm_merge(Comm& comm, bool high, HandleOut<Comm> result) {
    require_inter(comm, "intercomm");
    result.set(merge(comm, high));
}

}  // namespace
}  // namespace chorus::api

#include "generated/communicators.inc"
