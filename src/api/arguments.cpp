#include "api/arguments.hpp"

#include "api/mixed_interfaces.hpp"
#include "api/state.hpp"
#include "startup/lifecycle.hpp"

namespace chorus::api {

std::string null_handle_name(Kind kind) {
    constexpr std::array spellings{"COMM", "GROUP",      "DATATYPE", "OP",     "REQUEST", "MESSAGE",
                                   "INFO", "ERRHANDLER", "SESSION",  "KEYVAL", "WIN",     "FILE"};
    return text("MPI_{}_NULL", spellings.at(static_cast<int>(kind) - 1));
}

void refuse_handle(Name name, Kind kind, Number number, std::uintptr_t value, bool null, Err error_class) {
    if (null) fail(error_class, "{} is {}", name.spelled(), null_handle_name(kind));
    if (kind == Kind::comm && (number == comm_world || number == comm_self)) {
        fail(error_class, "{} is {}, which does not exist {}", name.spelled(),
             number == comm_world ? "MPI_COMM_WORLD" : "MPI_COMM_SELF",
             process.lifecycle.finalized ? "after MPI_Finalize" : "before MPI_Init");
    }
    if (const char* lacking = Abi::name_if_lacking(value))
        fail(error_class, "{} is {}, which is not part of MPI 5.0, and Chorus lacks it", name.spelled(), lacking);
    if (Object::was_issued(number, kind))
        fail(error_class, "{} is {:#x}, but that {} has been freed", name.spelled(), value, noun_for(kind));
    fail(error_class, "{} is {:#x}, which is no {}'s handle{}", name.spelled(), value, noun_for(kind),
         advice_on_foreign_handle(kind, value));
}

void refuse_negative(Count value, Name name, Err error_class) {
    fail(error_class, "{} is {}, but must not be negative", name.spelled(), value);
}

void refuse_rank(Rank rank, Name name, int size, std::string_view among, Err error_class) {
    const char* special = rank == any_source  ? "MPI_ANY_SOURCE"
                          : rank == proc_null ? "MPI_PROC_NULL"
                          : rank == root      ? "MPI_ROOT"
                                              : nullptr;
    const int given = Abi::from_core<RankFamily>(rank);
    const std::string value = special != nullptr ? text("{} ({})", given, special) : std::to_string(given);
    fail(error_class, "{} is {}, but {} has {}", name.spelled(), value, among,
         size == 0 ? "no ranks" : text("ranks 0 to {}", size - 1));
}

void CommittedType::refuse(Name name) {
    fail(Err::type, "{} is not committed; call MPI_Type_commit on a datatype before communicating with it",
         name.spelled());
}

const Hints& OptionalInfo::in(MPI_Info handle, const char* name) {
    return is_null<Info>(handle) ? process.api->no_hints : object<Info>(handle, name).hints;
}

int String::Out::write(std::string_view value, std::size_t capacity) const {
    const std::size_t length = value.copy(&required(destination_, name_), capacity - 1);
    destination_[length] = '\0';
    return static_cast<int>(length);
}

void require_intra(const Comm& comm, const char* name) {
    if (comm.inter()) fail(Err::comm, "{} is an intercommunicator, but must be an intracommunicator", name);
}

void require_inter(const Comm& comm, const char* name) {
    if (!comm.inter()) fail(Err::comm, "{} is an intracommunicator, but must be an intercommunicator", name);
}

}  // namespace chorus::api
