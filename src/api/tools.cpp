// The tool information interface: starting and stopping, enumerations and categories.
#include "api/tools.hpp"

namespace chorus::api {
namespace {

using tools::categories;

void t_init_thread(ThreadLevel required, Out<ThreadLevel> provided) {
    tools::start_mpi_t();
    mpi_t().any_thread_may_call |= required == ThreadLevel::multiple;
    provided.set(required);
}

void t_finalize() { tools::stop_mpi_t(); }

struct Enumeration {
    std::string_view name;
    std::vector<std::string_view> items;
};

Enumeration enumeration(MPI_T_enum handle) {
    for (Parameter& row : parameters()) {
        if (row.type == Parameter::Type::choice && enumeration_of(row) == handle)
            return {row.name, split(row.options, ',')};
    }
    constexpr std::array<std::string_view, 3> elements{"peer", "tag", "bytes"};
    for (const tools::EventType& type : tools::event_types()) {
        if (enumeration_of(type) == handle) return {type.name, {elements.begin(), elements.begin() + type.elements}};
    }
    refuse_tool(Err::t_err_invalid_handle);
}

void t_enum_get_info(MPI_T_enum handle, Named<int*> count, Named<char*> name, Named<int*> name_length) {
    const Enumeration found = enumeration(handle);
    tell(count, static_cast<int>(found.items.size()));
    tell(name, name_length, found.name);
}

void t_enum_get_item(MPI_T_enum handle, int index, Named<int*> value, Named<char*> name, Named<int*> name_length) {
    const Enumeration found = enumeration(handle);
    tell(name, name_length, row_at(std::span(found.items), index));
    tell(value, index);
}

template <class Row>
std::vector<int> members(int category, std::span<Row> table) {
    const std::string_view name = row_at(categories(), category).name;
    std::vector<int> indices;
    for (int index = 0; index < std::ssize(table); ++index) {
        if (table[index].category == name) indices.push_back(index);
    }
    return indices;
}

template <auto table>
int count_members(int category) {
    return static_cast<int>(members(category, table()).size());
}

template <auto table>
void list_members(int category, int /*length*/, Span<int> indices) {
    const std::vector<int> all = members(category, table());
    std::copy_n(all.begin(), std::min(all.size(), indices.size()), indices.begin());
}

constexpr auto t_category_get_cvars = list_members<parameters>;
constexpr auto t_category_get_pvars = list_members<tools::performance_variables>;
constexpr auto t_category_get_events = list_members<tools::event_types>;

// The categories never change, and none holds another.

void t_category_changed(int& update) { update = 0; }
void t_category_get_categories(int category, int /*length*/, Span<int> /*indices*/) { row_at(categories(), category); }

void t_category_get_num(int& count) { count = static_cast<int>(categories().size()); }
void t_category_get_index(std::string_view name, int& index) { index = index_named(categories(), name); }
void t_category_get_num_events(int category, int& count) { count = count_members<tools::event_types>(category); }

void t_category_get_info(int index, Named<char*> name, Named<int*> name_length, Named<char*> description,
                         Named<int*> description_length, Named<int*> cvars, Named<int*> pvars, Named<int*> children) {
    const tools::Category& category = row_at(categories(), index);
    tell(name, name_length, category.name);
    tell(description, description_length, category.description);
    tell(cvars, count_members<parameters>(index));
    tell(pvars, count_members<tools::performance_variables>(index));
    tell(children, 0);
}

}  // namespace
}  // namespace chorus::api

#include "generated/tools.inc"
