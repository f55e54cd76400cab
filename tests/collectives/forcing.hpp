// Forcing algorithms through a communicator's info, and seeing what the library makes of that.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/cases.hpp"

namespace test {

void force(MPI_Comm comm, const std::string& operation, const std::string& algorithm);

/// What this process writes on standard error during `action`.
std::string standard_error_of(const std::function<void()>& action);

/// The library's own list, from its warning about an algorithm that does not exist.
const std::vector<std::string>& algorithms_of(const std::string& operation);

/// Calls `action` with a duplicate of MPI_COMM_WORLD for each of the operation's algorithms, forced. Those that cannot
/// be used leave the choice to the library.
void for_each_algorithm(const std::string& operation, const std::function<void(MPI_Comm, const std::string&)>& action);

}  // namespace test
