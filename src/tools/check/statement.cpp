#include "tools/check/statement.hpp"

#include <map>

#include "construct/communicators.hpp"
#include "tools/check/reporting.hpp"

namespace chorus::tools {
namespace {

std::string_view without_large_suffix(std::string_view call) {
    return call.ends_with("_c") ? call.substr(0, call.size() - 2) : call;
}

/// Two functions of the program cannot be compared, least of all between programs.
const char* name_of_operation(const Op& op) {
    if (op.predefined()) return name_of(static_cast<OpKind>(op.number()));
    return op.commutative ? "a commutative operation of the program's" : "a noncommutative operation of the program's";
}

std::string spelled_root(Rank root) {
    return root == chorus::root ? "MPI_ROOT" : root == proc_null ? "MPI_PROC_NULL" : std::to_string(root);
}

}  // namespace

Statement::Statement(const Comm& comm, const CollectiveCall& call, const char* assertions)
    : comm_(comm), site_(current_site()), root_(call.root), assertions_(assertions) {
    // The root alone decides whether a group accepts or connects, so a mix of the two does work.
    const std::string_view name = without_large_suffix(site_.where.call);
    tally_.call = Vote::on(fingerprint_of(name == "MPI_Comm_connect" ? "MPI_Comm_accept" : name));
    tally_.role = Vote::on(fingerprint_of(name));
    tally_.sites = mix(comm_.worker.job.rank, site_.index);
    if (assertions != nullptr) tally_.assertions = Vote::on(fingerprint_of(assertions));
    if (comm.inter() && root_ == proc_null) return;

    if (root_ != undefined) {
        // The groups of an intercommunicator name the root differently, so they vote on its rank in the job.
        const bool remote = root_ >= 0 && root_ < comm.partners->size();
        const auto root_in_job = [&] { return remote ? (*comm.partners)[root_] : comm.worker.job.rank; };
        tally_.root = Vote::on(comm.inter() ? root_in_job() : root_);
    }
    if (call.op != nullptr) {
        op_ = name_of_operation(*call.op);
        tally_.op = Vote::on(fingerprint_of(op_));
    }
    if (call.parts != nullptr && !comm.inter()) {
        std::uint64_t hash = 0;
        for (Rank rank = 0; rank < comm.size(); ++rank)
            hash = mix(hash, counts_.emplace_back(call.parts->first(rank + 1) - call.parts->first(rank)));
        tally_.parts = Vote::on(hash);
    }
    if (call.one_signature) {
        if (const Count bytes = call.sent.blocks[0].size(); bytes > 0) signature_ = {call.sent.type_of(0), bytes};
        tally_.bytes = Vote::on(signature_.bytes());
        tally_.types = Vote::on(signature_.fingerprint());
        tally_.untyped = signature_.untyped() ? 1 : 0;
    } else {
        add_blocks(call, true);
        add_blocks(call, false);
    }
}

void Statement::add_blocks(const CollectiveCall& call, bool sent) {
    const Portions& portions = sent ? call.sent : call.received;
    const Datatype* last_type = nullptr;
    Signature signature;
    // Only these may have several blocks for one partner.
    const bool may_repeat =
        call.shape == CollectiveCall::Shape::neighbors || call.shape == CollectiveCall::Shape::sparse;
    std::map<Rank, int> edges;
    call.for_each_block(comm_, sent, [&](int index, Rank partner) {
        const Datatype& type = portions.type_of(index);
        const Count bytes = portions.blocks[index].size();
        if (std::exchange(last_type, &type) != &type || signature.bytes() != bytes) signature = {type, bytes};
        const PeerId other = (*comm_.partners)[partner];
        const int edge = may_repeat ? edges[partner]++ : 0;
        const std::uint64_t key =
            mix(sent ? mix(comm_.worker.job.rank, other) : mix(other, comm_.worker.job.rank), edge);
        const std::uint64_t sign = sent ? 1 : -1;
        tally_.block_bytes += sign * mix(key, bytes);
        tally_.block_types += sign * mix(key, signature.fingerprint());
        tally_.untyped += signature.untyped() ? 1 : 0;
        blocks_.push_back({key, sent, other, signature});
    });
}

std::optional<Finding> Statement::judge(const Tally& all) const {
    using enum Severity;
    using enum Mistake;
    const auto with = [&](std::string_view what) {
        return root_ != proc_null ? text("with {}", what) : "takes no part";
    };
    if (all.call.split()) return finding(all, collective, fatal, "which collective comes next", "");
    if (all.root.split()) return finding(all, collective, fatal, "the root", "with root " + spelled_root(root_));
    if (all.op.split()) return finding(all, collective, fatal, "the operation", with(op_ != nullptr ? op_ : ""));
    if (all.bytes.split()) return finding(all, collective, fatal, "the size", with(signature_.spelled()));
    if (all.parts.split()) {
        std::string counts = "the counts";
        for (const Count count : counts_) counts += text(" {}", count);
        return finding(all, collective, fatal, "the size", with(counts));
    }
    if (all.block_bytes != 0) return finding_in_blocks(all, false);
    if (all.untyped == 0 && all.types.split())
        return finding(all, types, error, "the types", with(signature_.spelled()));
    if (all.untyped == 0 && all.block_types != 0) return finding_in_blocks(all, true);
    if (all.assertions.split())
        return finding(all, assertion, error, "MPI_MODE_NOPRECEDE or MPI_MODE_NOSUCCEED", with(assertions_));
    if (all.role.split())
        return finding(all, collective, warning, "whether to accept or connect, so the root decides", "");
    return {};
}

Finding Statement::finding(const Tally& all, Mistake mistake, Severity severity, std::string_view about,
                           std::string deed) const {
    return {.mistake = mistake,
            .severity = severity,
            .headline = text("the ranks of {} disagree on {}", label_of(comm_), about),
            .parties = {own_part(site_, std::move(deed))},
            .collective = mix(mix(all.sites, comm_.context(Channel::collective)), fingerprint_of(about)),
            .members = comm_.size() + (comm_.inter() ? comm_.partners->size() : 0)};
}

Finding Statement::finding_in_blocks(const Tally& all, bool types) const {
    Finding found = types ? finding(all, Mistake::types, Severity::error, "the types", "")
                          : finding(all, Mistake::collective, Severity::fatal, "the size", "");
    for (const auto& [key, sent, partner, signature] : blocks_) {
        found.flows.push_back({key, types ? signature.fingerprint() : static_cast<std::uint64_t>(signature.bytes()),
                               sent, partner, signature.spelled()});
    }
    return found;
}

}  // namespace chorus::tools
