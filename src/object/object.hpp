// Reference-counted objects, and the handles that the program holds to them.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/basics.hpp"
#include "process/errors.hpp"
#include "process/pooled.hpp"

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

class Object : Pinned {
public:
    explicit Object(Kind kind) : kind_(kind) {}
    virtual ~Object() {
        if (number_ >= first_dynamic) table().erase(number_, vacancies());
    }

    void retain() const { ++references_; }
    void release() const {
        if (--references_ != 0) return;
        if (Side::held != nullptr) [[unlikely]]
            return destroy_on_side();
        delete this;
    }

    /// Gives the program a handle, which counts as a reference. An object has the same number all its life.
    Number open_handle() {
        if (number_ == 0) {
            if (vacancies() == 0) [[unlikely]]
                grow_table();
            number_ = table().insert(*this, vacancies());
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
        process.predefined[number] = this;
    }

    /// Makes a predefined handle invalid.
    void retire() { set_handles(0); }

    [[nodiscard]] Kind object_kind() const { return kind_; }
    [[nodiscard]] Number number() const { return number_; }

    /// The number of the Side whose lock is enough for a request, or zero.
    [[nodiscard]] int side() const { return side_; }

    [[nodiscard]] bool predefined() const { return number_ != 0 && number_ < first_dynamic; }
    [[nodiscard]] bool last_handle() const { return handles() - lent_ == 1; }
    [[nodiscard]] bool has_most_handles() const { return handles() > HandleTable::index_mask; }

    /// The object that the program holds under `number`, or null. For a valid handle this needs no lock.
    template <class T>
    static T* find(Number number) {
        T* object = find_even_if_freed<T>(number);
        return object != nullptr && object->handles() > 0 ? object : nullptr;
    }

    /// The same, or one that the program has freed while something still uses it.
    template <class T>
    static T* find_even_if_freed(Number number) {
        if (has_predefined(T::kind) && number < process.predefined.size()) [[likely]] {
            Object* object = process.predefined[number];
            return object != nullptr && object->kind_ == T::kind ? static_cast<T*>(object) : nullptr;
        }
        Object* object = (*process.handles)[static_cast<int>(T::kind)].occupant(number);
        return object != nullptr && object->number_ == number ? static_cast<T*>(object) : nullptr;
    }

    /// Those that the program has been given a handle to, even if it has freed that since. None is predefined.
    template <class T>
    static std::vector<T*> all() {
        std::vector<T*> objects;
        const HandleTable& table = (*process.handles)[static_cast<int>(T::kind)];
        for (Number index = 0; index < table.size(); ++index) {
            if (Object* object = table.occupant(index)) objects.push_back(static_cast<T*>(object));
        }
        return objects;
    }

    /// Whether `number` could once have been a handle of this kind, as opposed to junk.
    static bool was_issued(Number number, Kind kind) {
        return number >> HandleTable::kind_shift == static_cast<Number>(kind);
    }

protected:
    void set_side(int side) { side_ = static_cast<std::uint8_t>(side); }

    /// For an object that the holders of several sides may refer to at once.
    void retain_from_side() const { std::atomic_ref(references_).fetch_add(1); }
    void release_from_side() const {
        if (std::atomic_ref(references_).fetch_sub(1) == 1) destroy_on_side();
    }

private:
    friend class LentHandle;

    static constexpr Number first_dynamic = 4096;

    static constexpr bool has_predefined(Kind kind) { return kind != Kind::request && kind != Kind::win; }

    // Queries read the count without the lock, but only the lock's holder changes it.
    [[nodiscard]] std::uint32_t handles() const { return handles_.load(std::memory_order_relaxed); }
    void set_handles(std::uint32_t count) { handles_.store(count, std::memory_order_relaxed); }

    [[nodiscard]] HandleTable& table() const { return (*process.handles)[static_cast<int>(kind_)]; }
    [[nodiscard]] Number& vacancies() const {
        return side_ == 0 ? table().first_vacant : process.sides[side_]->first_vacant_request;
    }
    void grow_table() const;
    void destroy_on_side() const;

    mutable std::uint32_t references_ = 0;
    std::atomic<std::uint32_t> handles_ = 0;
    Number number_ = 0;
    std::uint16_t lent_ = 0;  ///< How many of the handles are callbacks'.
    Kind kind_;
    std::uint8_t side_ = 0;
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
