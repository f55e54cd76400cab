// Windows of every flavour behind one interface, and the checks that several files run on their own communicators.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "support/cases.hpp"

namespace test {

inline constexpr int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC,
                                  MPI_WIN_FLAVOR_SHARED};

/// `count` zeroed values on each rank.
template <class T = int>
class Window {
public:
    Window(int flavor, int count, MPI_Comm comm = MPI_COMM_WORLD) : flavor(flavor) {
        context = "with flavour " + std::to_string(flavor);
        MPI_Comm_rank(comm, &rank);
        MPI_Comm_size(comm, &size);
        const auto bytes = static_cast<MPI_Aint>(count * sizeof(T));
        if (flavor == MPI_WIN_FLAVOR_ALLOCATE) {
            MPI_Win_allocate(bytes, sizeof(T), MPI_INFO_NULL, comm, &data, &handle);
        } else if (flavor == MPI_WIN_FLAVOR_SHARED) {
            MPI_Win_allocate_shared(bytes, sizeof(T), MPI_INFO_NULL, comm, &data, &handle);
        } else if (std::getenv("CHORUS_SHARED_ALLOC_FROM") != nullptr && rank != 2) {  // Three ranks mix both kinds.
            MPI_Alloc_mem(bytes, MPI_INFO_NULL, &block_);
            data = static_cast<T*>(block_);
        } else {
            own_.resize(count);
            data = own_.data();
        }
        if (flavor == MPI_WIN_FLAVOR_CREATE) MPI_Win_create(data, bytes, sizeof(T), MPI_INFO_NULL, comm, &handle);
        if (flavor == MPI_WIN_FLAVOR_DYNAMIC) {
            MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &handle);
            MPI_Win_attach(handle, data, bytes);
        }
        std::fill_n(data, count, T{});
        MPI_Aint base = 0;
        MPI_Get_address(data, &base);
        bases_.resize(size);
        MPI_Allgather(&base, 1, MPI_AINT, bases_.data(), 1, MPI_AINT, comm);
    }

    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    ~Window() {
        MPI_Win_free(&handle);
        MPI_Free_mem(block_);
    }

    operator MPI_Win() const { return handle; }
    T& operator[](int index) const { return data[index]; }

    /// The displacement of one of a target's values.
    [[nodiscard]] MPI_Aint at(int target, int index = 0) const {
        return flavor == MPI_WIN_FLAVOR_DYNAMIC ? bases_[target] + index * MPI_Aint{sizeof(T)} : index;
    }

    [[nodiscard]] int right() const { return (rank + 1) % size; }
    [[nodiscard]] int left() const { return (rank + size - 1) % size; }

    const int flavor;
    int rank = 0;
    int size = 0;
    T* data = nullptr;
    MPI_Win handle = MPI_WIN_NULL;

private:
    std::vector<T> own_;
    void* block_ = nullptr;
    std::vector<MPI_Aint> bases_;
};

/// Frees a committed datatype at the end of its scope.
struct Type {
    explicit Type(auto construct) {
        construct(&handle);
        MPI_Type_commit(&handle);
    }
    Type(const Type&) = delete;
    Type& operator=(const Type&) = delete;
    ~Type() { MPI_Type_free(&handle); }
    operator MPI_Datatype() const { return handle; }
    MPI_Datatype handle = MPI_DATATYPE_NULL;
};

void check_against_model(int flavor, MPI_Comm comm, int rounds);
void check_atomicity(int flavor, MPI_Comm comm);
void check_locks(int flavor, MPI_Comm comm);

}  // namespace test
