// Between the program's handles and the core's objects.
#pragma once

#include <abi_traits.hpp>

#include "comm/comm.hpp"
#include "datatype/reduction.hpp"

namespace chorus {
class File;
class Window;
}  // namespace chorus

namespace chorus::api {

/// What a matched probe has taken.
struct MatchedMessage : Object, Pooled {
    static constexpr Kind kind = Kind::message;
    MatchedMessage(Comm& comm, Unexpected::Owned message) : Object(kind), comm(comm), message(std::move(message)) {}
    Ref<Comm> comm;
    Unexpected::Owned message;
};

template <class CType, Kind object_kind, Number null_number, Err error_class>
struct HandleFacts {
    using Type = CType;
    static constexpr Kind kind = object_kind;
    static constexpr Number null = null_number;
    static constexpr Err error = error_class;
};

template <class T>
struct Facts;
template <>
struct Facts<Comm> : HandleFacts<MPI_Comm, Kind::comm, comm_null, Err::comm> {};
template <>
struct Facts<Datatype>
    : HandleFacts<MPI_Datatype, Kind::datatype, static_cast<Number>(Basic::datatype_null), Err::type> {};
template <>
struct Facts<ErrorHandler> : HandleFacts<MPI_Errhandler, Kind::errhandler, errhandler_null, Err::errhandler> {};
template <>
struct Facts<File> : HandleFacts<MPI_File, Kind::file, file_null, Err::file> {};
template <>
struct Facts<Group> : HandleFacts<MPI_Group, Kind::group, group_null, Err::group> {};
template <>
struct Facts<Info> : HandleFacts<MPI_Info, Kind::info, info_null, Err::info> {};
template <>
struct Facts<MatchedMessage> : HandleFacts<MPI_Message, Kind::message, message_null, Err::request> {};
template <>
struct Facts<Op> : HandleFacts<MPI_Op, Kind::op, static_cast<Number>(OpKind::op_null), Err::op> {};
template <>
struct Facts<Request> : HandleFacts<MPI_Request, Kind::request, request_null, Err::request> {};
template <>
struct Facts<Session> : HandleFacts<MPI_Session, Kind::session, session_null, Err::session> {};
template <>
struct Facts<Window> : HandleFacts<MPI_Win, Kind::win, win_null, Err::win> {};

template <class T>
using Handle = typename Facts<T>::Type;

template <class T>
Number number_of(Handle<T> handle) {
    return Abi::number_of<Facts<T>::kind>(handle);
}

template <class T>
Handle<T> handle_for(Number number) {
    return Abi::handle_for<Facts<T>::kind, Handle<T>>(number);
}

template <class T>
bool is_null(Handle<T> handle) {
    return number_of<T>(handle) == Facts<T>::null;
}

/// Gives the program a handle to `object`, or the null handle. An empty group is always MPI_GROUP_EMPTY.
template <class T>
Handle<T> open_handle(T* object) {
    if constexpr (std::is_same_v<T, Group>) {
        if (object != nullptr && object->size() == 0) return handle_for<T>(group_empty);
    }
    return handle_for<T>(object != nullptr ? object->open_handle() : Facts<T>::null);
}

/// An argument's name in messages. An element of an array has an index too.
struct Name {
    explicit(false) Name(const char* parameter, Count index = -1) : parameter(parameter), index(index) {}
    [[nodiscard]] std::string spelled() const { return index < 0 ? parameter : text("{}[{}]", parameter, index); }
    const char* parameter;
    Count index;
};

/// "MPI_COMM_NULL" and so on.
std::string null_handle_name(Kind kind);

[[noreturn]] void refuse_handle(Name name, Kind kind, Number number, std::uintptr_t value, bool null, Err error_class);

template <class T>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(Handle<T> handle, Name name) {
    std::uintptr_t value = 0;
    std::memcpy(&value, &handle, sizeof(Handle<T>));
    refuse_handle(name, Facts<T>::kind, number_of<T>(handle), value, is_null<T>(handle), Facts<T>::error);
}

/// Fails on a handle that is null, freed or junk.
template <class T>
T& object(Handle<T> handle, Name name) {
    T* found = Object::find<T>(number_of<T>(handle));
    if (found == nullptr) refuse<T>(handle, name);
    return *found;
}

}  // namespace chorus::api
