// The converters that spec/kinds.txt names. Each checks a C argument and turns it into what a body takes,
// with `in`, `out` or `inout` as its direction is.
#pragma once

#include <span>

#include "api/handles.hpp"

namespace chorus::api {

/// An argument that the body checks, because what is valid depends on other arguments.
template <class T>
struct Named {
    T value;
    const char* name;
};

template <class T>
T& required(T* pointer, const char* name, Err error_class = Err::arg) {
    if (pointer == nullptr) [[unlikely]]
        fail(error_class, "{} is a null pointer", name);
    return *pointer;
}

[[noreturn]] void refuse_negative(Count value, Name name, Err error_class);

template <class T>
T not_negative(T value, Name name, Err error_class) {
    if (value < 0) [[unlikely]]
        refuse_negative(value, name, error_class);
    return value;
}

/// A checked array, which remembers its name.
template <class T>
struct Span : std::span<T> {
    const char* name;
    [[nodiscard]] int count() const { return static_cast<int>(this->size()); }
    [[nodiscard]] Name name_of(std::size_t index) const { return {name, static_cast<Count>(index)}; }
};

template <class T>
struct ArrayArgument {
    T* pointer;
    const char* name;

    /// An array of no elements may be null.
    [[nodiscard]] Span<T> first(Count length) const {
        return {{length > 0 ? &required(pointer, name) : pointer, static_cast<std::size_t>(length)}, name};
    }
};

struct Plain {
    static auto in(auto value, const char* /*name*/) { return value; }
    static auto& out(auto* pointer, const char* name) { return required(pointer, name); }
    static auto& inout(auto* pointer, const char* name) { return required(pointer, name); }
};

struct Flag : Plain {
    static bool in(int value, const char* /*name*/) { return value != 0; }
};

template <Err error_class>
struct NotNegative : Plain {
    static auto in(auto value, const char* name) { return not_negative(value, name, error_class); }
};

/// Null is a value for some, so the body decides.
struct Callback {
    static auto in(auto* function, const char* name) { return Named{function, name}; }
};

/// As an output, a `void*` that really points at a pointer.
struct Pointer : Plain {
    static void*& out(void* pointer, const char* name) { return required(static_cast<void**>(pointer), name); }
};

struct String {
    class Out {
    public:
        Out(char* destination, const char* name) : destination_(destination), name_(name) {}

        /// Writes as much as fits in `capacity` bytes, with a terminator, and returns the length written.
        int write(std::string_view value, std::size_t capacity) const;

    private:
        char* destination_;
        const char* name_;
    };

    static std::string_view in(const char* value, const char* name) { return &required(value, name); }
    static Out out(char* destination, const char* name) { return {destination, name}; }
};

/// The families of constants that are not enums in the core.
struct RankFamily;
struct TagFamily;

/// Integers among which a few have a special meaning.
template <class Family>
struct Mapped {
    struct Out {
        int& destination;
        const char* name;
        [[nodiscard]] Named<int> get() const { return in(destination, name); }
        void set(auto value) const { destination = Abi::from_core<Family>(static_cast<int>(value)); }
    };

    static Named<int> in(int value, const char* name) { return {Abi::to_core<Family>(value), name}; }
    static Out out(int* pointer, const char* name) { return {required(pointer, name), name}; }
    static Out inout(int* pointer, const char* name) { return out(pointer, name); }
};

template <class Family>
using Out = typename Mapped<Family>::Out;

template <class Enum>
struct Constant : Mapped<Enum> {
    static Enum in(int value, Name name) {
        const auto converted = static_cast<Enum>(Abi::to_core<Enum>(value));
        if (name_of(converted) != nullptr) return converted;
        std::vector<std::string_view> names;
        for (const Enum member : Members<Enum>::all) names.emplace_back(name_of(member));
        fail(Err::arg, "{} is {}, but must be one of {}", name.spelled(), value, join(names, ", "));
    }
};

/// Where a new handle goes.
template <class T>
class HandleOut {
public:
    explicit HandleOut(Handle<T>& destination) : destination_(&destination) {
        // Programs that return from errors look at a new communicator to see whether they have one.
        if constexpr (std::is_same_v<T, Comm>) set({});
    }
    void set(const Ref<T>& object) const { *destination_ = open_handle(object.get()); }
    void set_kept(T& object) const { *destination_ = open_handle(&object); }
    void set_predefined(Number number) const { *destination_ = handle_for<T>(number); }

private:
    Handle<T>* destination_;
};

/// A handle that the call may free.
template <class T>
struct HandleInOut {
    Handle<T>& handle;
    const char* name;

    T& operator*() const { return object<T>(handle, name); }
    T* operator->() const { return &**this; }

    void close() const {
        T& closed = **this;
        handle = handle_for<T>(Facts<T>::null);
        closed.close_handle();
    }
};

template <class T>
struct HandleOf {
    static T& in(Handle<T> handle, const char* name) { return object<T>(handle, name); }
    static HandleOut<T> out(Handle<T>* pointer, const char* name) {
        return HandleOut<T>(required(pointer, name, null_pointer_error));
    }
    static HandleInOut<T> inout(Handle<T>* pointer, const char* name) {
        return {required(pointer, name, null_pointer_error), name};
    }

private:
    static constexpr Err null_pointer_error = std::is_same_v<T, Request> ? Err::request : Err::arg;
};

struct CommittedType {
    static const Datatype& in(MPI_Datatype handle, Name name) {
        const Datatype& type = object<Datatype>(handle, name);
        if (!type.committed()) [[unlikely]]
            refuse(name);
        return type;
    }
    [[noreturn]] static void refuse(Name name);
};

struct OptionalInfo {
    static const Hints& in(MPI_Info handle, const char* name);
};

/// Where a status goes, unless the program ignores it.
class StatusOut {
public:
    explicit StatusOut(MPI_Status* destination) : destination_(destination) {}

    /// Leaves MPI_ERROR alone, as every call does that completes one operation.
    void set(const Status& status) const {
        if (destination_ == MPI_STATUS_IGNORE) return;
        destination_->MPI_SOURCE = Abi::from_core<RankFamily>(status.source);
        destination_->MPI_TAG = Abi::from_core<TagFamily>(status.tag);
        Abi::set_bytes(*destination_, status.bytes);
        Abi::set_cancelled(*destination_, status.cancelled);
    }

    void set_error(ErrorCode error) const {
        if (destination_ != MPI_STATUS_IGNORE) destination_->MPI_ERROR = Abi::from_core<Err>(error);
    }

    void set_empty() const {
        set({});
        set_error(0);
    }

private:
    MPI_Status* destination_;
};

struct StatusKind {
    static auto& inout(auto* status, const char* name) {
        if (status == MPI_STATUS_IGNORE) fail(Err::arg, "{} is MPI_STATUS_IGNORE, which holds nothing", name);
        return required(status, name);
    }
    static const MPI_Status& in(const MPI_Status* status, const char* name) { return inout(status, name); }
    static StatusOut out(MPI_Status* status, const char* name) {
        return StatusOut(status == MPI_STATUS_IGNORE ? status : &required(status, name));
    }
};

/// For results that the standard makes MPI_UNDEFINED where they do not fit.
template <class T>
void set_or_undefined(T& destination, std::optional<Count> value) {
    destination = value && std::in_range<T>(*value) ? static_cast<T>(*value) : MPI_UNDEFINED;
}

[[noreturn]] void refuse_rank(Rank rank, Name name, int size, std::string_view among, Err error_class);

/// Fails unless `rank` is in [0, size).
inline Rank checked_rank(Rank rank, Name name, int size, std::string_view among, Err error_class = Err::rank) {
    if (static_cast<unsigned>(rank) >= static_cast<unsigned>(size)) [[unlikely]]
        refuse_rank(rank, name, size, among, error_class);
    return rank;
}

/// A rank to communicate with on `comm`.
inline Rank partner(Named<Rank> rank, const Comm& comm, Err error_class = Err::rank) {
    if (static_cast<unsigned>(rank.value) >= static_cast<unsigned>(comm.partners->size())) [[unlikely]] {
        refuse_rank(rank.value, rank.name, comm.partners->size(), comm.inter() ? "the remote group" : comm.label(),
                    error_class);
    }
    return rank.value;
}

void require_intra(const Comm& comm, const char* name);
void require_inter(const Comm& comm, const char* name);

}  // namespace chorus::api
