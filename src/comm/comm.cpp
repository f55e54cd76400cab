#include "comm/comm.hpp"

#include "comm/memory_kinds.hpp"

namespace chorus {
namespace {

constexpr std::string_view assertions[] = {"mpi_assert_no_any_tag", "mpi_assert_no_any_source",
                                           "mpi_assert_exact_length", "mpi_assert_allow_overtaking",
                                           "mpi_assert_strict_persistent_collective_ordering"};

}  // namespace

void Comm::apply_hints(const Hints& given) {
    for (const auto& [key, value] : given.entries()) {
        const std::string lower = lower_case(key);
        const bool assertion = std::ranges::count(assertions, key) > 0 && (value == "true" || value == "false");
        if (assertion || lower.starts_with("coll_") || lower.starts_with("chorus_coll_")) {
            hints.erase(key);  // Of two spellings of one key, the later counts.
            hints.set(key, value);
        }
    }
    note_memory_kinds(*this, given);
    if (collectives) collectives->hints_changed();
}

Hints Comm::hints_in_use() const {
    Hints in_use = hints;
    for (const std::string_view key : assertions) in_use.set(key, hints.get(key).value_or("false"));
    report_memory_kinds(*this, in_use);
    return in_use;
}

SendBuffer& Comm::send_buffer_in_use() {
    if (send_buffer.attached()) return send_buffer;
    if (group->session && group->session->send_buffer.attached()) return group->session->send_buffer;
    return process_send_buffer(worker);
}

void Comm::choose_messenger(const Comm* made_from) {
    turn_ = made_from != nullptr ? made_from->turn_ + made_from->children_ : lineage;
    const int sides = worker.side_count();
    if (sides > 0 && !inter() && group->shares_memory())
        messenger = &worker.side_worker(1 + static_cast<int>(turn_ % sides));
}

void Comm::revoke_with(const Comm& other) {
    parent = other.parent != 0 ? other.parent : other.lineage;
    worker.failures.renew(*this);
}

void Comm::fail_with(const Comm& other) {
    followed_ = other.group;
    revoke_with(other);
}

void Comm::stand_alone() {
    parent = 0;
    followed_ = {};
}

void Comm::shrink_to(Ref<Group> local, Ref<Group> remote) {
    partners = remote ? std::move(remote) : local;
    group = std::move(local);
    worker.failures.renew(*this);
}

Ref<Group> Comm::everyone() const {
    if (!inter() || partners->size() == 0) return group;
    return group->identity_at(0) < partners->identity_at(0) ? union_of(*group, *partners) : union_of(*partners, *group);
}

void Comm::note_deaths(std::span<const PeerId> dead) {
    for (const PeerId peer : dead) {
        const Rank source = partners->rank_of(peer);
        if (source != undefined) dead_sources.insert(std::ranges::upper_bound(dead_sources, source), source);
        const bool member = source != undefined || (inter() && group->rank_of(peer) != undefined);
        if (member) failed.push_back(peer);
        if (member || (followed_ && followed_->rank_of(peer) != undefined)) failure = code_of(Err::proc_failed);
    }
}

Comparison compare(const Comm& left, const Comm& right) {
    if (&left == &right) return Comparison::ident;
    if (left.inter() != right.inter()) return Comparison::unequal;
    const Comparison worse = std::max(compare(*left.group, *right.group), compare(*left.partners, *right.partners));
    return worse == Comparison::ident ? Comparison::congruent : worse;
}

}  // namespace chorus
