#include "fortran/attributes.hpp"

#include <bit>
#include <set>

#include "fortran/guarded.hpp"

namespace chorus::fortran {
namespace {

static_assert(std::endian::native == std::endian::little, "C reads what MPI_ATTR_PUT has put in a box as an int");

using Boxes = Guarded<std::set<void*>>;

constexpr int keys_of_ints[] = {MPI_TAG_UB,
                                MPI_HOST,
                                MPI_IO,
                                MPI_WTIME_IS_GLOBAL,
                                MPI_APPNUM,
                                MPI_LASTUSEDCODE,
                                MPI_UNIVERSE_SIZE,
                                MPI_WIN_DISP_UNIT,
                                MPI_WIN_CREATE_FLAVOR,
                                MPI_WIN_MODEL,
                                MPIX_FT};

bool holds_int(int key) {
    for (const int predefined : keys_of_ints) {
        if (key == predefined) return true;
    }
    return false;
}

}  // namespace

void* new_box(MPI_Aint value) {
    auto* box = new MPI_Aint(value);
    Boxes()->insert(box);
    return box;
}

bool is_box(void* attribute) { return Boxes()->contains(attribute); }

void free_box(void* attribute) {
    if (Boxes()->erase(attribute) > 0) delete static_cast<MPI_Aint*>(attribute);
}

MPI_Aint value_of(int key, void* attribute) {
    if (holds_int(key)) return *static_cast<int*>(attribute);
    if (key == MPI_WIN_SIZE || is_box(attribute)) return *static_cast<MPI_Aint*>(attribute);
    return reinterpret_cast<MPI_Aint>(attribute);
}

int c_key(MPI_Fint key) {
    const int in_c = key - predefined_key_offset;
    return holds_int(in_c) || in_c == MPI_WIN_BASE || in_c == MPI_WIN_SIZE ? in_c : key;
}

}  // namespace chorus::fortran
