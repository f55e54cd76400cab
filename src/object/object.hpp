// Reference-counted objects, and the 32-bit numbers that stand for them in every language and binary interface.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/basics.hpp"
#include "base/pool.hpp"

namespace chorus {

enum class Kind : std::uint8_t {
    comm = 1,
    group,
    datatype,
    op,
    request,
    message,
    info,
    errhandler,
    session,
    keyval,
    win,
    file,
};

/// Below 4096: a predefined object, with its value in the standard ABI. Otherwise 30 bits: kind, generation, index.
/// So a stale or junk handle can be reported instead of followed.
using Number = std::uint32_t;

class Object : Pinned {
public:
    explicit Object(Kind kind) : kind_(kind) {}
    virtual ~Object() {
        if (number_ >= first_dynamic) table().vacate(number_);
    }

    void retain() const { ++references_; }
    void release() const {
        if (--references_ == 0) delete this;
    }

    /// Gives the program a handle, which counts as a reference. An object has the same number all its life.
    Number open_handle() {
        if (number_ == 0) {
            number_ = table().seat(*this);
        } else if (predefined()) {
            return number_;
        }
        set_handles(handles() + 1);
        retain();
        return number_;
    }

    void close_handle() {
        if (predefined()) return;
        set_handles(handles() - 1);
        release();
    }

    /// Makes this the object behind a predefined handle, for ever.
    void predefine(Number number) {
        number_ = number;
        set_handles(1);
        retain();
        predefined_objects[number] = this;
    }

    /// Makes a predefined handle invalid.
    void retire() { set_handles(0); }

    [[nodiscard]] Kind object_kind() const { return kind_; }
    [[nodiscard]] Number number() const { return number_; }
    [[nodiscard]] bool predefined() const { return number_ != 0 && number_ < first_dynamic; }
    [[nodiscard]] bool last_handle() const { return handles() - lent_ == 1; }
    [[nodiscard]] bool has_most_handles() const { return handles() > index_mask; }

    /// The object that the program holds under `number`, or null. For a valid handle this needs no lock.
    template <class T>
    static T* find(Number number) {
        T* object = find_even_if_freed<T>(number);
        return object != nullptr && object->handles() > 0 ? object : nullptr;
    }

    /// The same, or one that the program has freed while something still uses it.
    template <class T>
    static T* find_even_if_freed(Number number) {
        if (has_predefined(T::kind) && number < predefined_objects.size()) [[likely]] {
            Object* object = predefined_objects[number];
            return object != nullptr && object->kind_ == T::kind ? static_cast<T*>(object) : nullptr;
        }
        Object* object = (*tables)[static_cast<int>(T::kind)].occupant(number);
        return object != nullptr && object->number_ == number ? static_cast<T*>(object) : nullptr;
    }

    /// Those that the program has been given a handle to, even if it has freed that since. None is predefined.
    template <class T>
    static std::vector<T*> all() {
        std::vector<T*> objects;
        const Table& table = (*tables)[static_cast<int>(T::kind)];
        for (Number index = 0; index < table.size(); ++index) {
            if (Object* object = table.occupant(index)) objects.push_back(static_cast<T*>(object));
        }
        return objects;
    }

    /// Whether `number` could once have been a handle of this kind, as opposed to junk.
    static bool was_issued(Number number, Kind kind) { return number >> kind_shift == static_cast<Number>(kind); }

private:
    friend class LentHandle;

    static constexpr Number first_dynamic = 4096;
    static constexpr int index_bits = 22;
    static constexpr int kind_shift = 26;
    static constexpr Number index_mask = (1U << index_bits) - 1;
    static constexpr Number generation_mask = ((1U << kind_shift) - 1) & ~index_mask;

    static constexpr bool has_predefined(Kind kind) { return kind != Kind::request && kind != Kind::win; }

    /// The numbered objects of one kind.
    class Table {
    public:
        [[nodiscard]] Number size() const { return count_.load(std::memory_order_acquire); }
        [[nodiscard]] Object* occupant(Number number) const {
            return (number & index_mask) < size() ? seat_for(number).occupant : nullptr;
        }

        Number seat(Object& object) {
            if (first_vacant_ == 0) [[unlikely]]
                add_seat(object.kind_);
            const Number number = first_vacant_;
            seat_for(number).occupant = &object;
            first_vacant_ = seat_for(number).next_vacant;
            return number;
        }

        void vacate(Number number) {
            seat_for(number) = {nullptr, first_vacant_};
            first_vacant_ = (number & ~generation_mask) | ((number + index_mask + 1) & generation_mask);
        }

    private:
        /// Empty seats form a list, linked by the number that each will have next.
        struct Seat {
            Object* occupant;
            Number next_vacant;
        };

        [[nodiscard]] Seat& seat_for(Number number) const {
            return seats_.load(std::memory_order_acquire)[number & index_mask];
        }
        void add_seat(Kind kind);

        /// A full array is copied to one of twice the size, and kept, because a query may still be reading it.
        std::vector<std::vector<Seat>> arrays_;
        std::atomic<Seat*> seats_ = nullptr;  ///< The last of them.
        std::atomic<Number> count_ = 0;
        Number first_vacant_ = 0;
    };

    // Queries read the count without the lock, but only the lock's holder changes it.
    [[nodiscard]] std::uint32_t handles() const { return handles_.load(std::memory_order_relaxed); }
    void set_handles(std::uint32_t count) { handles_.store(count, std::memory_order_relaxed); }

    [[nodiscard]] Table& table() const { return (*tables)[static_cast<int>(kind_)]; }

    static inline std::array<Object*, 1024> predefined_objects{};
    static Immortal<std::array<Table, 16>> tables;

    mutable std::uint32_t references_ = 0;
    std::atomic<std::uint32_t> handles_ = 0;
    Number number_ = 0;
    std::uint16_t lent_ = 0;  ///< How many of the handles are callbacks'.
    Kind kind_;
};

/// "communicator", "datatype" and so on.
const char* noun_for(Kind kind);

/// An owning pointer to an Object.
template <class T>
class Ref {
public:
    Ref() = default;
    explicit(false) Ref(T* object) : object_(object) {
        if (object_ != nullptr) object_->retain();
    }
    explicit(false) Ref(T& object) : Ref(&object) {}
    template <class Derived>
    explicit(false) Ref(const Ref<Derived>& other) : Ref(other.get()) {}
    Ref(const Ref& other) : Ref(other.object_) {}
    Ref(Ref&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
    Ref& operator=(Ref other) noexcept {
        std::swap(object_, other.object_);
        return *this;
    }
    ~Ref() {
        if (object_ != nullptr) object_->release();
    }

    [[nodiscard]] T* get() const { return object_; }
    T& operator*() const { return *object_; }
    T* operator->() const { return object_; }
    explicit operator bool() const { return object_ != nullptr; }

private:
    T* object_ = nullptr;
};

template <class T, class... Arguments>
Ref<T> make(Arguments&&... arguments) {
    return Ref<T>(new T(std::forward<Arguments>(arguments)...));
}

/// Lends a callback a valid handle, even to an object that the program has freed.
class LentHandle : Pinned {
public:
    explicit LentHandle(const Object& object) : object_(const_cast<Object&>(object)) {
        object_.open_handle();
        ++object_.lent_;
    }
    ~LentHandle() {
        --object_.lent_;
        object_.close_handle();
    }
    [[nodiscard]] Number number() const { return object_.number(); }

private:
    Object& object_;
};

}  // namespace chorus
