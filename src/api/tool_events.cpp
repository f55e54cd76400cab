// The tool information interface: events and their sources. No hint applies to any of them.
#include <cstddef>
#include <limits>

#include "api/tools.hpp"

namespace chorus::api {
namespace {

using tools::event_types;
using tools::EventData;
using tools::EventInstance;
using tools::Safety;

// The one source is the engine, and its clock is that of MPI_Wtime.

void check_source(int index) {
    if (index != 0) refuse_tool(Err::t_err_invalid_index);
}

void tell_no_hints(Named<MPI_Info*> info) {
    if (info.value != nullptr) HandleOut<Info>(*info.value).set(make<Info>());
}

void t_source_get_num(int& count) { count = 1; }

void t_source_get_info(int index, Named<char*> name, Named<int*> name_length, Named<char*> description,
                       Named<int*> description_length, Named<MPI_T_source_order*> ordering,
                       Named<MPI_Count*> ticks_per_second, Named<MPI_Count*> most_ticks, Named<MPI_Info*> info) {
    check_source(index);
    tell(name, name_length, "engine");
    tell(description, description_length, "Messages and connections, as they happen.");
    tell(ordering, MPI_T_SOURCE_ORDERED);
    tell(ticks_per_second, second);
    tell(most_ticks, std::numeric_limits<MPI_Count>::max());
    tell_no_hints(info);
}

void t_source_get_timestamp(int index, MPI_Count& timestamp) {
    check_source(index);
    timestamp = now();
}

// Types of event.

/// Where each element begins, and where the last one ends.
constexpr std::array<Aint, 4> offsets{offsetof(EventData, peer), offsetof(EventData, tag), offsetof(EventData, bytes),
                                      sizeof(EventData)};

void t_event_get_num(int& count) { count = static_cast<int>(event_types().size()); }
void t_event_get_index(std::string_view name, int& index) { index = index_named(event_types(), name); }

void t_event_get_info(int index, Named<char*> name, Named<int*> name_length, Named<int*> verbosity,
                      Named<MPI_Datatype*> types, Named<MPI_Aint*> displacements, Named<int*> elements,
                      Named<MPI_T_enum*> enumeration, Named<MPI_Info*> info, Named<char*> description,
                      Named<int*> description_length, Named<int*> bind) {
    const tools::EventType& type = row_at(event_types(), index);
    const int written = elements.value != nullptr ? std::clamp(*elements.value, 0, type.elements) : 0;
    const std::array<MPI_Datatype, 3> all_types{MPI_INT, MPI_INT, MPI_COUNT};
    if (types.value != nullptr) std::copy_n(all_types.begin(), written, types.value);
    if (displacements.value != nullptr) std::copy_n(offsets.begin(), written, displacements.value);
    tell(elements, type.elements);
    tell(name, name_length, type.name);
    tell(verbosity, MPI_T_VERBOSITY_TUNER_DETAIL);
    tell(enumeration, enumeration_of(type));
    tell_no_hints(info);
    tell(description, description_length, type.description);
    tell(bind, MPI_T_BIND_NO_OBJECT);
}

// Registrations.

constexpr auto safeties = std::to_array({MPI_T_CB_REQUIRE_NONE, MPI_T_CB_REQUIRE_MPI_RESTRICTED,
                                         MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE});

Safety to_core(MPI_T_cb_safety safety) {
    const auto* found = std::ranges::find(safeties, safety);
    if (found == safeties.end()) refuse_tool(Err::t_err_invalid);
    return static_cast<Safety>(found - safeties.begin());
}

MPI_T_cb_safety from_core(Safety safety) { return safeties.at(static_cast<int>(safety)); }

void t_event_handle_alloc(int index, void* /*object*/, const Hints& /*hints*/, MPI_T_event_registration& handle) {
    handle = reinterpret_cast<MPI_T_event_registration>(mpi_t().registrations.open({row_at(event_types(), index)}));
}

void t_event_handle_free(MPI_T_event_registration handle, void* state, Named<MPI_T_event_free_cb_function*> on_free) {
    mpi_t().registrations.close(handle);
    if (on_free.value == nullptr) return;
    tools::after_earlier_events([=] { call_back(on_free.value, handle, MPI_T_CB_REQUIRE_NONE, state); });
}

void t_event_register_callback(MPI_T_event_registration handle, MPI_T_cb_safety safety, const Hints& /*hints*/,
                               void* state, Named<MPI_T_event_cb_function*> function) {
    tools::Registration& registration = mpi_t().registrations[handle];
    registration.callbacks.erase(to_core(safety));
    if (function.value == nullptr) return;
    registration.callbacks[to_core(safety)] = {
        state, [=, function = function.value](const EventInstance& instance, Safety required) {
            call_back(function, reinterpret_cast<MPI_T_event_instance>(const_cast<EventInstance*>(&instance)), handle,
                      from_core(required), state);
        }};
}

void t_event_set_dropped_handler(MPI_T_event_registration handle, Named<MPI_T_event_dropped_cb_function*> function) {
    tools::Registration& registration = mpi_t().registrations[handle];
    registration.on_dropped = nullptr;
    if (function.value == nullptr) return;
    registration.on_dropped = [handle, function = function.value](Safety required, void* state) {
        call_back(function, MPI_Count{1}, handle, 0, from_core(required), state);
    };
}

void t_event_handle_set_info(MPI_T_event_registration handle, const Hints& /*hints*/) { mpi_t().registrations[handle]; }

void t_event_handle_get_info(MPI_T_event_registration handle, HandleOut<Info> info) {
    mpi_t().registrations[handle];
    info.set(make<Info>());
}

void t_event_callback_set_info(MPI_T_event_registration handle, MPI_T_cb_safety safety, const Hints& hints) {
    to_core(safety);
    t_event_handle_set_info(handle, hints);
}

void t_event_callback_get_info(MPI_T_event_registration handle, MPI_T_cb_safety safety, HandleOut<Info> info) {
    to_core(safety);
    t_event_handle_get_info(handle, info);
}

// Inside a callback.

const EventInstance& instance_of(MPI_T_event_instance handle) {
    if (handle == nullptr || static_cast<const void*>(handle) != mpi_t().current_event)
        refuse_tool(Err::t_err_invalid_handle);
    return *mpi_t().current_event;
}

void copy_elements(const EventData& data, int first, int end, Named<void*> buffer) {
    std::memcpy(&required(static_cast<std::byte*>(buffer.value), buffer.name), displace(&data, offsets.at(first)),
                offsets.at(end) - offsets.at(first));
}

void t_event_read(MPI_T_event_instance handle, int element, Named<void*> buffer) {
    const EventInstance& instance = instance_of(handle);
    if (element < 0 || element >= instance.type.elements) refuse_tool(Err::t_err_invalid_index);
    copy_elements(instance.data, element, element + 1, buffer);
}

void t_event_copy(MPI_T_event_instance handle, Named<void*> buffer) {
    const EventInstance& instance = instance_of(handle);
    copy_elements(instance.data, 0, instance.type.elements, buffer);
}

void t_event_get_timestamp(MPI_T_event_instance handle, MPI_Count& timestamp) { timestamp = instance_of(handle).time; }

void t_event_get_source(MPI_T_event_instance handle, int& source) {
    instance_of(handle);
    source = 0;
}

}  // namespace
}  // namespace chorus::api

#include "generated/tool_events.inc"
