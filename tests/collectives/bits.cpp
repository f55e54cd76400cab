// The bits of floating-point sums, which depend on the order in which they are added up.
#include <bit>
#include <cmath>
#include <cstdio>

#include "collectives/forcing.hpp"
#include "collectives/side.hpp"

using namespace test;

namespace {

constexpr int period = 61;
constexpr std::array lengths{period, 4'000, 70'000};

/// Repeats every `period` values. They have many magnitudes, so that almost any other order rounds differently.
std::vector<double> awkward_values(int count) {
    std::vector<double> values(count);
    for (int i = 0; i < count; ++i) {
        const unsigned key = i < period ? hash({0U + rank, 0U + i}) : 0;
        values[i] = i < period ? std::ldexp(key / 7.0 - 3e8, static_cast<int>(key % 9)) : values[i - period];
    }
    return values;
}

/// Each rank's result, which is zeros where it has none. Parts of a reduce-scatter start at a multiple of the period.
std::vector<double> sum(const std::string& operation, int count, MPI_Comm comm) {
    const bool scatters = operation == "reduce_scatter_block";
    if (scatters) count = count / period * period;
    const std::vector<double> own = awkward_values(scatters ? count * size : count);
    std::vector<double> total(count);
    if (operation == "reduce") MPI_Reduce(own.data(), total.data(), count, MPI_DOUBLE, MPI_SUM, 1, comm);
    if (operation == "allreduce") MPI_Allreduce(own.data(), total.data(), count, MPI_DOUBLE, MPI_SUM, comm);
    if (operation == "scan") MPI_Scan(own.data(), total.data(), count, MPI_DOUBLE, MPI_SUM, comm);
    if (operation == "exscan") MPI_Exscan(own.data(), total.data(), count, MPI_DOUBLE, MPI_SUM, comm);
    if (scatters) MPI_Reduce_scatter_block(own.data(), total.data(), count, MPI_DOUBLE, MPI_SUM, comm);
    return total;
}

const std::array<std::string, 5> summing{"reduce", "allreduce", "scan", "exscan", "reduce_scatter_block"};

}  // namespace

CASE(every_rank_gets_the_same_bits) {
    for_each_algorithm("allreduce", [](MPI_Comm comm, const std::string& /*algorithm*/) {
        for (const int count : lengths) {
            const std::vector<double> total = sum("allreduce", count, comm);
            std::vector<double> at_rank_0 = total;
            MPI_Bcast(at_rank_0.data(), count, MPI_DOUBLE, 0, comm);
            CHECK(total == at_rank_0);
        }
    });
}

CASE(the_order_of_arrival_does_not_matter) {
    for (const std::string& operation : summing) {
        for_each_algorithm(operation, [&](MPI_Comm comm, const std::string& /*algorithm*/) {
            const auto arriving = [&](int direction) {
                const auto neighbor = [](int other) { return other >= 0 && other < size ? other : MPI_PROC_NULL; };
                MPI_Recv(nullptr, 0, MPI_INT, neighbor(rank - direction), 0, comm, MPI_STATUS_IGNORE);
                MPI_Send(nullptr, 0, MPI_INT, neighbor(rank + direction), 0, comm);
                return sum(operation, period, comm);
            };
            CHECK(arriving(1) == arriving(-1));
        });
    }
}

/// For a script to compare between jobs: a line for each operation and length, with a digest of the distinct results.
CASE(print_digests) {
    for (const std::string& operation : summing) {
        for (const int count : lengths) {
            const std::vector<double> total = sum(operation, count, MPI_COMM_WORLD);
            std::uint64_t digest = 0;
            for (std::size_t i = 0; i < total.size(); ++i) {
                if (i < period || total[i] != total[i - period])
                    digest = digest * 31 + std::bit_cast<std::uint64_t>(total[i]);
            }
            MPI_Allreduce(MPI_IN_PLACE, &digest, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
            if (rank == 0) std::printf("%s %d %s\n", operation.c_str(), count, show(digest).c_str());
        }
    }
}
