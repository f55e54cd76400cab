// What mpiexec has asked this rank to watch. It is settled when the library is loaded.
#pragma once

namespace chorus::insight {

inline bool checking = false;
inline bool profiling = false;  ///< For --profile or --trace.

/// Either.
inline bool watching = false;

}  // namespace chorus::insight
