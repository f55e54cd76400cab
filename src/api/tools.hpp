// What the functions of the tool information interface share.
#pragma once

#include <algorithm>

#include "api/entry.hpp"
#include "tools/mpi_t/state.hpp"

namespace chorus::api {

using tools::mpi_t;
using tools::refuse_tool;

inline void require_tools() {
    if (mpi_t().users == 0) refuse_tool(Err::t_err_not_initialized);
}

inline int tool_code_of(const std::exception& exception) {
    const Err found = class_of(code_of(exception));
    const Err fallback = found == Err::no_mem ? Err::t_err_memory : Err::t_err_invalid;
    return Abi::from_core<Err>(code_of(found >= Err::t_err_cannot_init ? found : fallback));
}

/// A tool passes null for what it does not want to know.
template <class T>
void tell(Named<T*> destination, std::type_identity_t<T> value) {
    if (destination.value != nullptr) *destination.value = value;
}

/// The length is the room on the way in, and on the way out the room that all of `value` takes.
inline void tell(Named<char*> destination, Named<int*> length, std::string_view value) {
    if (length.value == nullptr) return;
    if (destination.value != nullptr && *length.value > 0)
        String::out(destination.value, destination.name).write(value, *length.value);
    *length.value = static_cast<int>(value.size()) + 1;
}

template <class Row>
Row& row_at(std::span<Row> table, int index) {
    if (index < 0 || index >= std::ssize(table)) refuse_tool(Err::t_err_invalid_index);
    return table[index];
}

template <class Row>
int index_named(std::span<Row> table, std::string_view name) {
    const auto found = std::ranges::find(table, name, &Row::name);
    if (found == table.end()) refuse_tool(Err::t_err_invalid_name);
    return static_cast<int>(found - table.begin());
}

/// An enumeration is a choice among the parameters, or else the names of an event's elements.
inline MPI_T_enum enumeration_of(Parameter& choice) { return reinterpret_cast<MPI_T_enum>(&choice); }
inline MPI_T_enum enumeration_of(const tools::EventType& type) {
    return reinterpret_cast<MPI_T_enum>(const_cast<tools::EventType*>(&type));
}

}  // namespace chorus::api
