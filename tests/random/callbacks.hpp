// Every callback of a program takes one mutex, as those of Python take its interpreter lock, while another thread calls
// MPI with that mutex held. So a library that runs a callback under a lock of its own deadlocks.
#pragma once

#include <mutex>
#include <stop_token>

namespace test {

inline std::mutex program_mutex;

/// The other thread.
void query_under_the_mutex(const std::stop_token& stop);

}  // namespace test
