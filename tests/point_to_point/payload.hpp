// Messages whose every byte can be checked, and the ring of ranks that they travel around.
#pragma once

#include <vector>

#include "support/cases.hpp"

namespace test {

inline int left() { return (rank + size - 1) % size; }
inline int right() { return (rank + 1) % size; }

inline constexpr int short_size = 24;
inline constexpr int long_size = 300'001;

enum class Layout { contiguous, gapped };

/// A buffer of `count` bytes, with guard bytes after it and, if it is gapped, between them.
class Payload {
public:
    explicit Payload(int count, Layout layout = Layout::contiguous);

    /// Writes the bytes that `seed` stands for.
    Payload& fill(int seed);
    /// Whether the first `bytes` bytes are those of `seed`, and nothing else has been written.
    [[nodiscard]] bool holds(int seed, int bytes) const;
    [[nodiscard]] bool holds(int seed) const { return holds(seed, count); }

    void* data() { return memory_.data(); }

    int count;
    MPI_Datatype type;

private:
    std::size_t stride_;
    std::vector<unsigned char> memory_;
};

/// Whether `status` tells of this message, which was not cancelled.
bool describes(const MPI_Status& status, int source, int tag, int bytes);
bool cancelled(const MPI_Status& status);

}  // namespace test

/// A payload as the three arguments of an MPI call.
#define BUFFER(payload) (payload).data(), (payload).count, (payload).type
