// A window of any kind, and the model of its memory.
//
// Each target's memory is a row of slots. Each member has one that only it accesses, so both ends know what that holds.
// All add to the last slot, whose sum does not depend on their order.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "random/buffer.hpp"

namespace test {

enum class Flavour { create, alloc_mem, allocate, allocate_shared, dynamic };

/// What an epoch's synchronization allows.
enum class Access { active, passive, exclusive };

class Window {
public:
    Window(Step& step, Flavour flavour);
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    ~Window();

    /// Adds one random transfer to the model, and starts it at its origin. All members call it. Both ends are ranks.
    void transfer(int origin, int target, Access access);

    /// For when the epoch has ended here: the first as an origin, the others as a target.
    void check_fetched();
    void check_memory(std::source_location caller = std::source_location::current()) const { memory_->check(caller); }
    void check_memory_under_lock() const;

    /// For a dynamic window, between epochs. All members call it.
    void attach_again();

    MPI_Win handle = MPI_WIN_NULL;

private:
    void* create(MPI_Aint bytes, MPI_Info hints);
    void check_by_loads();
    Values initial(int target, int slot) const;
    Values& model(int target, int slot);
    MPI_Aint displacement(int target, int slot) const;
    Buffer& origin_buffer(const Values& values);
    Buffer& result_buffer(const Values& expected);
    void add_to_shared_slot(int origin, int target, const Values& values, Access access);
    void access_own_slot(int origin, int target, const Values& values, Access access, Random& choice);

    Step& step_;
    const Step first_round_;
    Flavour flavour_;
    int me_, shared_slot_;
    int length_;  ///< Of a slot.
    const Layout& layout_;
    Values storage_;
    std::optional<Buffer> memory_;
    MPI_Aint attached_bytes_ = 0;
    std::vector<MPI_Aint> bases_;                  ///< For a dynamic window.
    std::map<std::pair<int, int>, Values> slots_;  ///< By target and slot.
    std::deque<Buffer> in_flight_;
    int transfers_ = 0;
};

}  // namespace test
