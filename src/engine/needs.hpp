// How a wait says what it is for, when mpiexec asks. Until then none of this runs.
#pragma once

#include <concepts>
#include <span>
#include <string_view>

#include "engine/operation.hpp"

namespace chorus {

class Comm;
class Request;

class Needs {
public:
    virtual void add(const Operation& operation) = 0;
    virtual void add(const Request& request) = 0;
    virtual void add(Envelope wanted) = 0;

    /// The collective that has this tag.
    virtual void add(const Comm& comm, int tag) = 0;

    /// Anything else, such as "the lock of a window", and the processes that would have to act, if they are known.
    virtual void add(std::string_view what, std::span<const PeerId> from = {}) = 0;

    bool one_is_enough = false;

protected:
    ~Needs() = default;
};

/// Refers to something that Needs::add takes, or to a function that fills in a Needs.
class Subject {
public:
    template <class T>
    explicit Subject(const T& thing)
        : thing_(&thing), describe_([](const void* erased, Needs& needs) {
              if constexpr (std::invocable<const T&, Needs&>) {
                  (*static_cast<const T*>(erased))(needs);
              } else {
                  needs.add(*static_cast<const T*>(erased));
              }
          }) {}

    void describe(Needs& needs) const { describe_(thing_, needs); }

private:
    const void* thing_;
    void (*describe_)(const void*, Needs&);
};

/// The subject of a wait that does not say.
struct Unspecified {
    void operator()(Needs& /*needs*/) const {}
};

/// While one lives, something besides a message may end a wait, so the job is not declared deadlocked. Any thread may
/// make or destroy one, without the lock; whatever the work brings about must be visible before it is destroyed.
class ExternalWait : Pinned {
public:
    /// `reason` is a literal that completes "rank 3 ...", such as "has file IO under way".
    explicit ExternalWait(const char* reason);
    ~ExternalWait();

    /// The reason of one that lives, or null.
    static const char* reason_now();

private:
    const char* reason_;
};

}  // namespace chorus
