#include "payload.hpp"

namespace test {
namespace {

constexpr unsigned char guard = 0xff;

/// Never the guard, and with no short period, so that a misplaced chunk shows.
unsigned char byte_at(std::size_t index, unsigned seed) {
    return static_cast<unsigned>((index + 1) * 2654435761U + seed * 0x85ebca6bU) >> 25;
}

MPI_Datatype every_other_byte() {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(MPI_BYTE, 0, 2, &type);
    MPI_Type_commit(&type);
    return type;
}

}  // namespace

Payload::Payload(int count, Layout layout)
    : count(count), stride_(layout == Layout::gapped ? 2 : 1), memory_(count * stride_ + 16, guard) {
    static const MPI_Datatype gapped = every_other_byte();
    type = layout == Layout::gapped ? gapped : MPI_BYTE;
}

Payload& Payload::fill(int seed) {
    for (int i = 0; i < count; ++i) memory_[i * stride_] = byte_at(i, seed);
    return *this;
}

bool Payload::holds(int seed, int bytes) const {
    std::vector<unsigned char> expected(memory_.size(), guard);
    for (int i = 0; i < bytes; ++i) expected[i * stride_] = byte_at(i, seed);
    return memory_ == expected;
}

bool describes(const MPI_Status& status, int source, int tag, int bytes) {
    int count = -1;
    MPI_Get_count(&status, MPI_BYTE, &count);
    return status.MPI_SOURCE == source && status.MPI_TAG == tag && count == bytes && !cancelled(status);
}

bool cancelled(const MPI_Status& status) {
    int flag = -1;
    MPI_Test_cancelled(&status, &flag);
    return flag == 1;
}

}  // namespace test
