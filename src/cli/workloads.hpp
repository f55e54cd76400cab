// How the tuner calls each collective that has algorithms to choose from.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace chorus::cli {

/// Arguments that fit any collective, for blocks of `count` doubles.
struct Payload {
    Payload(int count, int blocks);

    int count;
    std::vector<double> send, receive;
    std::vector<int> counts, offsets, byte_offsets;
    std::vector<MPI_Datatype> types;
};

struct Workload {
    enum class Shape : std::uint8_t {
        empty,
        whole,   ///< One block.
        blocks,  ///< A block for each rank; rules go by the size of one.
        dealt,   ///< A block for each rank; rules go by the size of all.
    };

    [[nodiscard]] int blocks_for(int ranks) const {
        return shape == Shape::blocks || shape == Shape::dealt ? ranks : 1;
    }

    std::string_view operation;
    Shape shape;
    void (*call)(Payload&, int root, MPI_Comm);
};

std::span<const Workload> workloads();

}  // namespace chorus::cli
