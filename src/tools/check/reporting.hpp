// Sending findings to mpiexec, which finds their source lines and prints them.
#pragma once

#include "comm/comm.hpp"
#include "tools/check/records.hpp"
#include "tools/sites.hpp"

namespace chorus::tools {

inline Party own_part(const Site& site, std::string deed) { return {process.job->rank, site.where, std::move(deed)}; }

void report(Finding finding);

/// The same, unless this rank has made that finding about those ranks and lines before.
void report_once(Finding finding);

/// Whether an entry of a suppressions file lets sends from there depend on buffering.
bool may_buffer(const Site& site);

/// "MPI_COMM_WORLD", "'rows'" or "a communicator of 4 ranks".
std::string label_of(const Comm& comm);

}  // namespace chorus::tools
