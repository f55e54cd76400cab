#include "io/team.hpp"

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

Task Team::combine(Schedule& schedule, const Catalog<Array, Array, Reduction>& operation, Numbers numbers) const {
    const auto& [array, op] = numbers;
    const Algorithm& algorithm = Selection::of(*comm).choose_for_step(operation, {.bytes = Buffer(array).size()});
    co_await operation.function_of(algorithm)(next_step(schedule), array, array, op);
    co_await schedule.pending();
}

Task Team::fail_with(Schedule& schedule, Rank culprit, ErrorCode culprits, ErrorCode own) const {
    std::array<char, 512> cause{};
    if (rank() == culprit) std::string_view(error_with(own).what()).copy(cause.data(), cause.size() - 1);
    co_await coll::bcast_binomial(next_step(schedule), bytes_of(cause), culprit);
    co_await schedule.pending();
    if (own != 0) throw error_with(own);
    fail(class_of(culprits), "on rank {}: {}", culprit, static_cast<const char*>(cause.data()));
}

void Team::await_place(const Place& place) {
    wait_until(comm->worker, [&] { return place.has_come(); }, "an earlier collective on the file");
    sequencer_.throw_if_failed();
}

void Team::keep_largest(std::span<std::uint64_t> words, const std::function<void()>& work) {
    const Place place(*this);
    await_place(place);
    const ErrorCode error = attempt(std::cref(work));
    run_to_end(comm->worker, [&](Schedule& schedule) { return keep_largest(schedule, words, error); });
}

Task Team::keep_largest(Schedule& schedule, std::span<std::uint64_t> words, ErrorCode own) const {
    // The lowest rank that has failed gets the largest word.
    if (own != 0) words[0] = static_cast<std::uint64_t>(size() - rank()) << 32 | own;
    co_await combine(schedule, coll::allreduce, {OpKind::max, words});
    if (words[0] != 0)
        co_await fail_with(schedule, size() - static_cast<Rank>(words[0] >> 32), static_cast<ErrorCode>(words[0]), own);
}

void Team::all_do(const std::function<void()>& work) {
    std::array<std::uint64_t, 1> words{};
    keep_largest(words, work);
}

bool Team::all_find(const std::function<bool()>& work) {
    std::array<std::uint64_t, 2> words{};
    keep_largest(words, [&] { words[1] = work() ? 0 : 1; });
    return words[1] == 0;
}

Count Team::running_total(Count number) {
    const Place place(*this);
    await_place(place);
    run_to_end(comm->worker,
               [&](Schedule& schedule) { return combine(schedule, coll::scan, {OpKind::sum, std::span(&number, 1)}); });
    return number;
}

void Team::require_same(Count value, const char* argument) {
    const auto bits = static_cast<std::uint64_t>(value);
    std::array<std::uint64_t, 3> words{0, bits, ~bits};
    keep_largest(words, [] {});
    if (words[1] == ~words[2]) return;  // The largest is the least.
    const Count first = all_learn([&] { return value; });
    words = {0, value != first ? static_cast<std::uint64_t>(size() - rank()) : 0};
    keep_largest(words, [] {});
    fail(Err::not_same, "{} must be the same on every rank, but ranks 0 and {} differ", argument, size() - words[1]);
}

}  // namespace chorus
