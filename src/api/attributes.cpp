// Attributes and names.

#include "api/entry.hpp"
#include "api/state.hpp"
#include "object/user_errors.hpp"
#include "os/system.hpp"
#include "process/parameters.hpp"
#include "rma/window.hpp"
#include "runtime/slot_variables.hpp"

namespace chorus::api {
namespace {

template <class T>
using CopyFunction = int(Handle<T>, int, void*, void*, void*, int*);
template <class T>
using DeleteFunction = int(Handle<T>, int, void*, void*);

/// The key in a callback is the program's number for it, whether or not the program has freed that.
template <class T>
void create_keyval(Named<CopyFunction<T>*> copy, Named<DeleteFunction<T>*> erase, Out<BuiltinKey> result, void* state) {
    const Ref<Keyval> key = make<Keyval>(T::kind);
    if (reinterpret_cast<void*>(copy.value) == reinterpret_cast<void*>(MPI_COMM_DUP_FN)) {
        key->on_copy = [](Object& /*owner*/, Keyval& /*key*/, void* value) { return std::optional(value); };
    } else if (copy.value != nullptr) {
        key->on_copy = [function = copy.value, state](Object& owner, Keyval& keyval, void* value) {
            void* copied = nullptr;
            int flag = 0;
            check_callback(call_back(function, handle_for<T>(owner.number()), static_cast<int>(keyval.number()), state,
                                     value, &copied, &flag));
            return flag != 0 ? std::optional(copied) : std::nullopt;
        };
    }
    if (erase.value != nullptr) {
        key->on_delete = [function = erase.value, state](Object& owner, Keyval& keyval, void* value) {
            const LentHandle lent(owner);
            check_callback(
                call_back(function, handle_for<T>(lent.number()), static_cast<int>(keyval.number()), value, state));
        };
    }
    result.set(key->open_handle());
}

/// A freed key lasts as long as its attributes, so that they can still be read and deleted.
template <class T>
Keyval& key_for(Named<int> keyval) {
    if (const char* builtin = name_of(static_cast<BuiltinKey>(keyval.value))) {
        fail(Err::keyval, "{} is {}, which is not a key that the program has created", keyval.name, builtin);
    }
    Keyval* key = Object::find_even_if_freed<Keyval>(keyval.value);
    if (key == nullptr) fail(Err::keyval, "{} is {}, which is not a key, or has been freed", keyval.name, keyval.value);
    if (key->owner_kind != T::kind)
        fail(Err::keyval, "{} was made for a {}, not a {}", keyval.name, noun_for(key->owner_kind), noun_for(T::kind));
    return *key;
}

template <class T>
void free_keyval(Out<BuiltinKey> keyval) {
    // Some programs free a key in its delete callback, and so once for each of its attributes.
    Keyval& key = key_for<T>(keyval.get());
    if (key.last_handle()) key.close_handle();
    keyval.set(BuiltinKey::keyval_invalid);
}

template <class T>
void set_attr(T& owner, Named<int> keyval, void* value) {
    owner.attributes.set(owner, key_for<T>(keyval), value);
}

template <class T>
void delete_attr(T& owner, Named<int> keyval) {
    owner.attributes.erase(owner, key_for<T>(keyval));
}

/// MPI_UNIVERSE_SIZE. Nothing limits spawning, but programs do not try unless this exceeds the size of their job.
int expected_processes() {
    const auto given = static_cast<int>(parameter("universe_size").number);
    if (given != 0) return std::max(given, process.job->size);
    // A program that a rank starts sees the variable too, but is a job of its own.
    const Count slots = process.job->launcher ? parse_integer(value_of_variable(slots_variable)).value_or(0) : 0;
    return std::max(static_cast<int>(slots), process.job->size + 1);
}

/// Null for a key that is not one of a communicator's own.
int* builtin_attribute(BuiltinKey key) {
    ApiState::BuiltinAttributes& values = process.api->attributes;
    if (values.universe_size == 0) {
        values.universe_size = expected_processes();
        values.app_number = process.job->app_number;
        values.fault_tolerant = process.job->fault_tolerant;
    }
    switch (key) {
        case BuiltinKey::tag_ub: return &values.largest_tag;
        case BuiltinKey::host: return &values.host;
        case BuiltinKey::io: return &values.io;
        case BuiltinKey::wtime_is_global: return &values.clocks_agree;
        case BuiltinKey::ft: return &values.fault_tolerant;
        case BuiltinKey::appnum: return &values.app_number;
        case BuiltinKey::universe_size: return &values.universe_size;
        case BuiltinKey::lastusedcode: return &(values.last_class = Abi::from_core<Err>(last_used_error_class()));
        default: return nullptr;
    }
}

/// Nothing for a key that is not one of a window's own.
std::optional<void*> builtin_attribute(Window& window, BuiltinKey key) {
    ApiState::BuiltinAttributes& values = process.api->attributes;
    switch (key) {
        case BuiltinKey::win_base: return displace(nullptr, window.own().base);
        case BuiltinKey::win_size: return &window.own().extent.size;
        case BuiltinKey::win_disp_unit: return &window.unit_attribute;
        case BuiltinKey::win_create_flavor:
            return &values.window_flavors[static_cast<int>(window.flavor) - static_cast<int>(WindowFlavor::create)];
        case BuiltinKey::win_model: return &values.window_model;
        default: return std::nullopt;
    }
}

template <class T>
void get_attr(T& owner, Named<int> keyval, void*& value, int& flag) {
    const auto key = static_cast<BuiltinKey>(keyval.value);
    std::optional<void*> found;
    if constexpr (std::is_same_v<T, Window>) found = builtin_attribute(owner, key);
    if (int* builtin = std::is_same_v<T, Comm> ? builtin_attribute(key) : nullptr) found = builtin;
    if (!found) found = owner.attributes.get(key_for<T>(keyval));
    flag = found.has_value();
    if (found) value = *found;
}

template <class T>
void set_name(T& named, std::string_view name) {
    name = name.substr(0, MPI_MAX_OBJECT_NAME - 1);
    named.name = name.substr(0, name.find_last_not_of(' ') + 1);
}

template <class T>
void get_name(Named<Handle<T>> handle, String::Out name, Named<int*> length) {
    T* named = is_null<T>(handle.value) ? nullptr : &object<T>(handle.value, handle.name);
    if constexpr (std::is_base_of_v<ErrorScope, T>) {
        if (named != nullptr) Entry::current().raise_on(*named);
    }
    int& written = required(length.value, length.name);
    written = name.write(named != nullptr ? named->name : null_handle_name(T::kind), MPI_MAX_OBJECT_NAME);
}

constexpr auto comm_create_keyval = create_keyval<Comm>;
constexpr auto comm_free_keyval = free_keyval<Comm>;
constexpr auto comm_set_attr = set_attr<Comm>;
constexpr auto comm_get_attr = get_attr<Comm>;
constexpr auto comm_delete_attr = delete_attr<Comm>;
constexpr auto comm_set_name = set_name<Comm>;
constexpr auto comm_get_name = get_name<Comm>;

constexpr auto keyval_create = comm_create_keyval;
constexpr auto keyval_free = comm_free_keyval;
constexpr auto attr_put = comm_set_attr;
constexpr auto attr_get = comm_get_attr;
constexpr auto attr_delete = comm_delete_attr;

constexpr auto type_create_keyval = create_keyval<Datatype>;
constexpr auto type_free_keyval = free_keyval<Datatype>;
constexpr auto type_set_attr = set_attr<Datatype>;
constexpr auto type_get_attr = get_attr<Datatype>;
constexpr auto type_delete_attr = delete_attr<Datatype>;
constexpr auto type_set_name = set_name<Datatype>;
constexpr auto type_get_name = get_name<Datatype>;

constexpr auto win_create_keyval = create_keyval<Window>;
constexpr auto win_free_keyval = free_keyval<Window>;
constexpr auto win_set_attr = set_attr<Window>;
constexpr auto win_get_attr = get_attr<Window>;
constexpr auto win_delete_attr = delete_attr<Window>;
constexpr auto win_set_name = set_name<Window>;
constexpr auto win_get_name = get_name<Window>;

}  // namespace
}  // namespace chorus::api

#include "generated/attributes.inc"
