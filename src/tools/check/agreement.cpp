#include "tools/check/agreement.hpp"

#include <algorithm>

#include "coll/operations.hpp"
#include "coll/select/selection.hpp"
#include "tools/check/reporting.hpp"
#include "tools/check/state.hpp"
#include "tools/check/statement.hpp"

namespace chorus::tools {
namespace {

Array words_of(Tally& tally) {
    return {reinterpret_cast<std::byte*>(&tally), sizeof tally / sizeof(std::uint64_t), &datatype(Basic::uint64_t)};
}

/// This allreduce is the checker's own, so an algorithm that the user has forced does not apply to it.
Task add_up(Collective coll, Tally& own, Tally& all) {
    const Reduction sum(*Object::find<Op>(static_cast<Number>(OpKind::sum)), datatype(Basic::uint64_t));
    const Algorithm& chosen = Selection::of(coll).choose_for_step(coll::allreduce, {.bytes = sizeof own});
    return coll::allreduce.function_of(chosen)(coll, words_of(own), words_of(all), sum);
}

/// True if the collective must not run.
bool pass_verdict(const Statement& statement, const Tally& all) {
    std::optional<Finding> finding = statement.judge(all);
    const bool fatal = finding && finding->severity == Severity::fatal;
    if (finding && process.check->collectives.insert(finding->collective).second) report(std::move(*finding));
    return fatal;
}

Task compare_statements(Collective coll, const Statement* statement, bool* doomed) {
    Tally own = statement->tally();
    Tally all;
    Task first = add_up(coll, own, all);
    co_await first;
    co_await coll.wait();
    if (coll.comm().inter()) {
        // That gave the other group's sum. One rank hands it back, with the others' tallies on top.
        auto* words = reinterpret_cast<std::uint64_t*>(&own);
        for (Count word = 0; coll.rank() == 0 && word < words_of(own).count; ++word)
            words[word] += reinterpret_cast<const std::uint64_t*>(&all)[word];
        Task second = add_up(coll, own, all);
        co_await second;
        co_await coll.wait();
    }
    *doomed = pass_verdict(*statement, all);
}

}  // namespace

bool all_of_this_job(const Comm& comm) {
    const auto is_guest = [&](PeerId member) { return comm.worker.peers.is_guest(member); };
    return std::ranges::none_of(comm.group->members, is_guest) &&
           (!comm.inter() || std::ranges::none_of(comm.partners->members, is_guest));
}

bool holds_on_all_ranks(Comm& comm, bool holds) {
    if (!all_of_this_job(comm)) return false;
    Tally own{.call = Vote::on(holds ? 1 : 0)};
    Tally all;
    run_blocking(comm, [&](const Collective& coll) { return add_up(coll, own, all); });
    return holds && !all.call.split();
}

void check_collective(Comm& comm, const CollectiveCall& call, bool blocking, const char* assertions) {
    if (!all_of_this_job(comm)) return;
    Statement statement(comm, call, assertions);
    bool doomed = false;
    if (blocking) {
        // In one lane whatever the call, so that different calls meet and can be told apart.
        run_blocking<Selection::blocking>(
            comm, [&](const Collective& coll) { return compare_statements(coll, &statement, &doomed); });
        // mpiexec ends the job, once every rank has reported.
        wait_until(comm.worker, [&] { return !doomed; }, "the end of the job");
        return;
    }
    const Schedule::Label label{Call::current()->name(), &comm, Selection::of(comm).next_tag()};
    const Ref<Request> request = make_task_request(
        comm.worker, &comm, [&comm, label, doomed, statement = std::move(statement)](Schedule& schedule) mutable {
            schedule.label = &label;
            if (!schedule.depend_on(comm)) return Task();
            return compare_statements({schedule, comm, label.tag, &Selection::of(comm).area()}, &statement, &doomed);
        });
    request->start();
    request->abandon(comm.worker);
}

}  // namespace chorus::tools
