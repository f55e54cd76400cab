// Calls MPI through wrappers, as real programs do, and is compiled with optimisation. The last rank deadlocks the job.
// Tests find a line by its comment.
#include <mpi.h>

#include <array>

namespace library {

template <class T>
[[gnu::always_inline]] inline void reduce(T& value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); /* reduce */
}

template <class T>
struct Field {
    [[nodiscard, gnu::noinline]] T norm() const {
        T sum = values[0];
        reduce(sum); /* norm */
        return sum;
    }

    [[gnu::noinline]] void operator+=(int source) {
        MPI_Recv(values.data(), 1, MPI_DOUBLE, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* receive */
        values[1] += values[0];
    }

    std::array<T, 2> values{};
};

}  // namespace library

[[gnu::noinline]] double solve(bool is_last) {
    library::Field<double> field;
    if (is_last) field += 0; /* add */
    return field.norm() + 1; /* solve */
}

int main() {
    int rank = 0;
    int size = 0;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const double result = solve(rank == size - 1); /* main */
    MPI_Finalize();
    return result > 0 ? 0 : 1;
}
