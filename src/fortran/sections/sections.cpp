#include "fortran/sections/sections.hpp"

#include "fortran/errors.hpp"

namespace chorus::fortran {

Sections::~Sections() {
    for (int i = 0; i < type_count_; ++i) PMPI_Type_free(Handles<Type>(&types_[i], 1, Direction::in).data());
    if (copies_.empty() || error_ != MPI_SUCCESS) return;
    if (until_ == Until::returned) {
        for (const Copy& copy : copies_) copy.write_back();
    } else if (Request::to_c(*request_) != MPI_REQUEST_NULL) {
        give_to_request(*request_, std::move(copies_), until_ == Until::completed);
    }
}

void* Sections::contiguous(void* descriptor, const char* name) {
    const SectionShape shape = SectionShape::of(descriptor);
    return shape.contiguous() ? shape.first : refuse(MPI_ERR_BUFFER, name, "with gaps, but must be contiguous");
}

void* Sections::copied(void* descriptor, const char* name, Direction direction) {
    const SectionShape shape = SectionShape::of(descriptor);
    return shape.contiguous() ? shape.first : copy(shape, name, direction);
}

void* Sections::typed(void* descriptor, const char* name, Direction direction, MPI_Count count, MPI_Fint*& datatype) {
    const SectionShape shape = SectionShape::of(descriptor);
    if (shape.contiguous() || count <= 0) return shape.first;
    const MPI_Datatype item = Type::to_c(*datatype);
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    MPI_Aint reach = 0;
    // The call itself reports a bad datatype.
    if (item == MPI_DATATYPE_NULL || PMPI_Type_get_extent(item, &lower, &extent) != MPI_SUCCESS) return shape.first;
    PMPI_Type_get_true_extent(item, &lower, &reach);
    const MPI_Count room = shape.bytes() - lower - reach;
    if (lower < 0 || room < 0 || (extent > 0 && count - 1 > room / extent))
        return refuse(MPI_ERR_COUNT, name, "that is too small for its count and datatype");

    const MPI_Datatype stepping = shape.datatype_for(count, item, extent);
    if (stepping == MPI_DATATYPE_NULL) return copy(shape, name, direction);
    datatype = &types_[type_count_++];
    *datatype = Type::to_fortran(stepping);
    return shape.first;
}

void* Sections::copy(const SectionShape& shape, const char* name, Direction direction) {
    if (until_ == Until::synchronized)
        return refuse(MPI_ERR_BUFFER, name, "whose gaps cut through its datatype, which takes a call with a request");
    return copies_.emplace_back(shape, direction).data();
}

void* Sections::refuse(int error_class, const char* name, const char* reason) {
    error_ = error_code(error_class, std::string(function_) + ": " + name + " is an array section " + reason);
    return nullptr;
}

}  // namespace chorus::fortran
