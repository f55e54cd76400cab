// The tool information interface: control and performance variables.
#include "api/tools.hpp"

namespace chorus::api {
namespace {

// A control variable is a parameter.

using Type = Parameter::Type;

constexpr int longest_text = 4096;

bool is_text(const Parameter& row) { return row.type == Type::text || row.type == Type::choices; }
bool is_int(const Parameter& row) { return row.type == Type::flag || row.type == Type::choice; }
bool is_ours(const Parameter& row) { return row.category != "programs"; }

void t_cvar_get_num(int& count) { count = static_cast<int>(parameters().size()); }
void t_cvar_get_index(std::string_view name, int& index) { index = index_named(parameters(), name); }

void t_cvar_get_info(int index, Named<char*> name, Named<int*> name_length, Named<int*> verbosity,
                     Named<MPI_Datatype*> type, Named<MPI_T_enum*> enumeration, Named<char*> description,
                     Named<int*> description_length, Named<int*> bind, Named<int*> scope) {
    Parameter& row = row_at(parameters(), index);
    tell(name, name_length, row.name);
    tell(verbosity, MPI_T_VERBOSITY_TUNER_BASIC);
    tell(type, is_text(row) ? MPI_CHAR : is_int(row) ? MPI_INT : MPI_COUNT);
    tell(enumeration, row.type == Type::choice ? enumeration_of(row) : MPI_T_ENUM_NULL);
    tell(description, description_length, row.type == Type::duration ? row.help + " In nanoseconds." : row.help);
    tell(bind, MPI_T_BIND_NO_OBJECT);
    tell(scope, is_ours(row) ? MPI_T_SCOPE_ALL_EQ : MPI_T_SCOPE_READONLY);
}

void t_cvar_handle_alloc(int index, void* /*object*/, MPI_T_cvar_handle& handle, int& count) {
    Parameter& row = row_at(parameters(), index);
    handle = reinterpret_cast<MPI_T_cvar_handle>(mpi_t().controls.open(&row));
    count = is_text(row) ? longest_text : 1;
}

void t_cvar_handle_free(MPI_T_cvar_handle& handle) {
    mpi_t().controls.close(handle);
    handle = MPI_T_CVAR_HANDLE_NULL;
}

template <class T>
T& value_in(auto buffer) {
    return required(static_cast<T*>(buffer.value), buffer.name);
}

void t_cvar_read(MPI_T_cvar_handle handle, Named<void*> buffer) {
    const Parameter& row = *mpi_t().controls[handle];
    if (is_text(row)) {
        String::out(&value_in<char>(buffer), buffer.name).write(row.value, longest_text);
    } else if (row.type == Type::choice) {
        const std::vector<std::string_view> options = split(row.options, ',');
        value_in<int>(buffer) = static_cast<int>(std::ranges::find(options, row.value) - options.begin());
    } else if (row.type == Type::flag) {
        value_in<int>(buffer) = static_cast<int>(row.number);
    } else {
        value_in<MPI_Count>(buffer) = row.number;
    }
}

std::string spelled(const Parameter& row, Named<const void*> buffer) {
    if (is_text(row)) return &value_in<const char>(buffer);
    if (row.type == Type::flag) return std::to_string(value_in<const int>(buffer));
    if (row.type != Type::choice)
        return text("{}{}", value_in<const MPI_Count>(buffer), row.type == Type::duration ? "ns" : "");
    const std::vector<std::string_view> options = split(row.options, ',');
    const int choice = value_in<const int>(buffer);
    return std::string(choice >= 0 && choice < std::ssize(options) ? options[choice] : "");
}

/// Parameters are read once, when MPI starts.
void t_cvar_write(MPI_T_cvar_handle handle, Named<const void*> buffer) {
    Parameter& row = *mpi_t().controls[handle];
    if (process.lifecycle.started || !is_ours(row)) refuse_tool(Err::t_err_cvar_set_never);
    row.set(spelled(row, buffer), tool_origin);
}

// Performance variables.

using tools::Meter;
using tools::performance_variables;
using Class = tools::PerformanceVariable::Class;

int class_of(const tools::PerformanceVariable& variable) {
    return variable.variable_class == Class::level     ? MPI_T_PVAR_CLASS_LEVEL
           : variable.variable_class == Class::counter ? MPI_T_PVAR_CLASS_COUNTER
                                                       : MPI_T_PVAR_CLASS_AGGREGATE;
}

void t_pvar_get_num(int& count) { count = static_cast<int>(performance_variables().size()); }

void t_pvar_get_index(std::string_view name, int variable_class, int& index) {
    const int found = index_named(performance_variables(), name);
    if (class_of(performance_variables()[found]) != variable_class) refuse_tool(Err::t_err_invalid_name);
    index = found;
}

void t_pvar_get_info(int index, Named<char*> name, Named<int*> name_length, Named<int*> verbosity,
                     Named<int*> variable_class, Named<MPI_Datatype*> type, Named<MPI_T_enum*> enumeration,
                     Named<char*> description, Named<int*> description_length, Named<int*> bind, Named<int*> read_only,
                     Named<int*> continuous, Named<int*> atomic) {
    const tools::PerformanceVariable& variable = row_at(performance_variables(), index);
    tell(name, name_length, variable.name);
    tell(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    tell(variable_class, class_of(variable));
    tell(type, MPI_UNSIGNED_LONG_LONG);
    tell(enumeration, MPI_T_ENUM_NULL);
    tell(description, description_length, variable.description);
    tell(bind, MPI_T_BIND_NO_OBJECT);
    tell(read_only, variable.continuous());
    tell(continuous, variable.continuous());
    tell(atomic, !variable.continuous());
}

void t_pvar_session_create(MPI_T_pvar_session& session) {
    session = reinterpret_cast<MPI_T_pvar_session>(mpi_t().sessions.open({}));
}

void t_pvar_session_free(MPI_T_pvar_session& session) {
    mpi_t().sessions.close(session);
    session = MPI_T_PVAR_SESSION_NULL;
}

void t_pvar_handle_alloc(MPI_T_pvar_session session, int index, void* /*object*/, MPI_T_pvar_handle& handle,
                         int& count) {
    handle = reinterpret_cast<MPI_T_pvar_handle>(
        mpi_t().sessions[session].open(Meter(row_at(performance_variables(), index))));
    count = 1;
}

void t_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle& handle) {
    mpi_t().sessions[session].close(handle);
    handle = MPI_T_PVAR_HANDLE_NULL;
}

Meter& adjustable(MPI_T_pvar_session session, MPI_T_pvar_handle handle, Err if_not) {
    Meter& meter = mpi_t().sessions[session][handle];
    if (meter.variable.continuous()) refuse_tool(if_not);
    return meter;
}

/// MPI_T_PVAR_ALL_HANDLES passes over the variables that cannot be adjusted.
void adjust(MPI_T_pvar_session session, MPI_T_pvar_handle handle, Err if_not, void (*change)(Meter&)) {
    if (handle != MPI_T_PVAR_ALL_HANDLES) return change(adjustable(session, handle, if_not));
    for (auto& [number, meter] : mpi_t().sessions[session].live) {
        if (!meter.variable.continuous()) change(meter);
    }
}

void t_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
    adjust(session, handle, Err::t_err_pvar_no_startstop, [](Meter& meter) { meter.run(true); });
}

void t_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
    adjust(session, handle, Err::t_err_pvar_no_startstop, [](Meter& meter) { meter.run(false); });
}

void t_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
    adjust(session, handle, Err::t_err_pvar_no_write, [](Meter& meter) { meter.write(0); });
}

void t_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, Named<void*> buffer) {
    value_in<unsigned long long>(buffer) = mpi_t().sessions[session][handle].read();
}

void t_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, Named<const void*> buffer) {
    adjustable(session, handle, Err::t_err_pvar_no_write)
        .write(static_cast<Count>(value_in<const unsigned long long>(buffer)));
}

void t_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, Named<void*> buffer) {
    Meter& meter = adjustable(session, handle, Err::t_err_pvar_no_write);
    value_in<unsigned long long>(buffer) = meter.read();
    meter.write(0);
}

}  // namespace
}  // namespace chorus::api

#include "generated/tool_variables.inc"
