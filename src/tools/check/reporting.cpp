#include "tools/check/reporting.hpp"

#include "base/encoding.hpp"
#include "base/printable.hpp"
#include "process/log.hpp"
#include "runtime/reports.hpp"
#include "tools/check/state.hpp"

namespace chorus::tools {

void report(Finding finding) {
    const std::string headline = finding.headline;
    const bool is_error = finding.severity == Severity::error || finding.severity == Severity::fatal;
    if (report_to_launcher(Topic::check, encoded(std::move(finding))) || !is_error) return;
    abort_job(1, text("{}check: {} (and mpiexec cannot be told more)", speaker(), printable(headline)),
              RankState::Phase::aborted, Call::in_program());
}

void report_once(Finding finding) {
    std::string gist = finding.headline;
    for (Party& party : finding.parties) gist += encoded(party.rank) + encoded(party.site);
    if (process.check->findings.insert(std::move(gist)).second) report(std::move(finding));
}

bool may_buffer(const Site& site) {
    const auto [known, is_new] = process.check->sends_may_buffer.try_emplace(&site);
    if (is_new) known->second = process.check->suppressions.silence(Mistake::buffering, site.where);
    return known->second;
}

std::string label_of(const Comm& comm) {
    const bool our_name = comm.name.starts_with("MPI_COMM_") || comm.name == "a window";
    if (!comm.name.empty()) return our_name ? comm.name : text("'{}'", comm.name);
    if (comm.inter()) return "an intercommunicator";
    return text("a communicator of {} rank{}", comm.size(), comm.size() == 1 ? "" : "s");
}

}  // namespace chorus::tools
