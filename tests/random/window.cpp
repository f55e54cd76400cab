#include "random/window.hpp"

#include <algorithm>

#include "random/failures.hpp"

namespace test {
namespace {

void add(Values& total, const Values& more) {
    std::transform(more.data(), more.data() + more.size(), total.data(), total.data(), std::plus<>());
}

}  // namespace

Window::Window(Step& step, Flavour flavour)
    : step_(step),
      first_round_(step),
      flavour_(flavour),
      me_(step.comm.my_rank()),
      shared_slot_(length_of(step.comm.local())),
      length_(step.any_length(12'000)),
      layout_(any_layout(step.random, length_)) {
    const int whole = (shared_slot_ + 1) * length_;
    // Where network cards have atomic operations, some windows then use them. They take a round trip for each value.
    MPI_Info hints = MPI_INFO_NULL;
    MPI_Info_create(&hints);
    if (length_ < 100 && step.random.below(2) == 0) MPI_Info_set(hints, "mpi_accumulate_granularity", "8");
    void* base = create(layout_.span(whole) * sizeof(Value), hints);
    MPI_Info_free(&hints);
    MPI_Win_set_errhandler(handle, fail_on_window_error);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, me_, 0, handle);
    memory_.emplace(layout_, whole, base);
    for (int slot = 0; slot <= shared_slot_; ++slot) memory_->fill(initial(me_, slot), slot * length_);
    MPI_Win_unlock(me_, handle);
    if (flavour == Flavour::allocate_shared) check_by_loads();
}

void* Window::create(MPI_Aint bytes, MPI_Info hints) {
    MPI_Comm comm = step_.comm.handle;
    void* base = nullptr;
    if (flavour_ == Flavour::allocate || flavour_ == Flavour::allocate_shared) {
        const auto allocate = flavour_ == Flavour::allocate ? MPI_Win_allocate : MPI_Win_allocate_shared;
        allocate(bytes, sizeof(Value), hints, comm, static_cast<void*>(&base), &handle);
        return base;
    }
    if (flavour_ == Flavour::alloc_mem) {
        // Large blocks are of another kind of memory, which members may mix with small ones.
        MPI_Alloc_mem(bytes + step_.own.pick({0, 1 << 17, 1 << 17}), MPI_INFO_NULL, static_cast<void*>(&base));
    } else {
        storage_.resize(bytes / sizeof(Value));
        base = storage_.data();
    }
    if (flavour_ != Flavour::dynamic) {
        MPI_Win_create(base, bytes, sizeof(Value), hints, comm, &handle);
        return base;
    }
    MPI_Aint address = 0;
    MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &handle);
    MPI_Win_attach(handle, base, bytes);
    attached_bytes_ = bytes;
    MPI_Get_address(base, &address);
    bases_.resize(shared_slot_);
    MPI_Allgather(&address, 1, MPI_AINT, bases_.data(), 1, MPI_AINT, comm);
    return base;
}

Window::~Window() {
    if (flavour_ == Flavour::dynamic) MPI_Win_detach(handle, memory_->data());
    MPI_Win_free(&handle);
    if (flavour_ == Flavour::alloc_mem) MPI_Free_mem(memory_->data());
}

void Window::attach_again() {
    MPI_Barrier(step_.comm.handle);
    MPI_Win_detach(handle, memory_->data());
    MPI_Win_attach(handle, memory_->data(), attached_bytes_);
    MPI_Barrier(step_.comm.handle);
}

void Window::check_by_loads() {
    MPI_Barrier(step_.comm.handle);
    MPI_Win_lock_all(0, handle);
    MPI_Win_sync(handle);
    for (int target = 0; target < shared_slot_; ++target) {
        MPI_Aint bytes = 0;
        int unit = 0;
        Value* base = nullptr;
        MPI_Win_shared_query(handle, target, &bytes, &unit, static_cast<void*>(&base));
        CHECK_EQ(base[layout_.position(0)], initial(target, 0)[0]);
    }
    MPI_Win_unlock_all(handle);
    MPI_Barrier(step_.comm.handle);
}

Values Window::initial(int target, int slot) const { return first_round_.data(target, -1 - slot, length_); }

Values& Window::model(int target, int slot) {
    Values& values = slots_[{target, slot}];
    if (values.empty()) values = initial(target, slot);
    return values;
}

MPI_Aint Window::displacement(int target, int slot) const {
    const MPI_Aint start = layout_.span(slot * length_);
    return bases_.empty() ? start : MPI_Aint_add(bases_[target], start * sizeof(Value));
}

Buffer& Window::origin_buffer(const Values& values) { return in_flight_.emplace_back(step_, values); }

Buffer& Window::result_buffer(const Values& expected) {
    Buffer& buffer = in_flight_.emplace_back(step_, expected.size());
    buffer.expect(expected);
    return buffer;
}

void Window::transfer(int origin, int target, Access access) {
    Random choice(step_.random.next());
    ++transfers_;
    if (origin != me_ && target != me_) return;
    const Values values = step_.data(origin, transfers_, length_);
    const int slot = choice.one_in(3) ? shared_slot_ : origin;
    if (slot == shared_slot_) add_to_shared_slot(origin, target, values, access);
    if (slot != shared_slot_) access_own_slot(origin, target, values, access, choice);
    if (target == me_) memory_->expect(model(target, slot), slot * length_);
}

/// The four arguments that describe a slot.
#define SLOT(target, slot) target, displacement(target, slot), memory_->elements(length_), memory_->type()

void Window::add_to_shared_slot(int origin, int target, const Values& values, Access access) {
    if (target == me_) add(model(target, shared_slot_), values);
    if (origin != me_) return;
    if (access != Access::exclusive) {
        const Buffer& buffer = origin_buffer(values);
        MPI_Accumulate(TRIPLE(buffer), SLOT(target, shared_slot_), MPI_SUM, handle);
        return;
    }
    // This gives the same sum only if the lock does exclude the others.
    const Buffer before(step_, length_);
    MPI_Get(TRIPLE(before), SLOT(target, shared_slot_), handle);
    MPI_Win_flush(target, handle);
    Values after = before.read();
    add(after, values);
    const Buffer& buffer = origin_buffer(after);
    MPI_Put(TRIPLE(buffer), SLOT(target, shared_slot_), handle);
}

void Window::access_own_slot(int origin, int target, const Values& values, Access access, Random& choice) {
    enum { put, get, replace, get_accumulate, fetch_and_op, compare_and_swap };
    const int operation = choice.pick({put, put, get, get, replace, get_accumulate, fetch_and_op, compare_and_swap});
    const bool compares_equal = !choice.one_in(3);
    const Values before = model(target, origin);
    Values& after = model(target, origin);
    if (operation == put || operation == replace) after = values;
    if (operation == get_accumulate) add(after, values);
    if (operation == fetch_and_op) after[0] ^= values[0];
    if (operation == compare_and_swap && compares_equal) after[0] = values[0];
    if (origin != me_) return;

    if (operation == fetch_and_op || operation == compare_and_swap) {
        const MPI_Aint first =
            displacement(target, origin) + layout_.position(0) * (bases_.empty() ? 1 : sizeof(Value));
        const Value* operand = origin_buffer({values[0]}).data();
        const Value* compared = origin_buffer({before[0] + (compares_equal ? 0 : 1)}).data();
        Value* result = result_buffer({before[0]}).data();
        if (operation == fetch_and_op) MPI_Fetch_and_op(operand, result, MPI_UNSIGNED, target, first, MPI_BXOR, handle);
        if (operation == compare_and_swap)
            MPI_Compare_and_swap(operand, compared, result, MPI_UNSIGNED, target, first, handle);
        return;
    }

    const Buffer& out = origin_buffer(operation == get ? Values() : values);
    const Buffer& in = result_buffer(operation == get || operation == get_accumulate ? before : Values());
    const bool by_request = access != Access::active && step_.own.one_in(2);
    const auto start = [&](auto plain, auto with_request, auto... arguments) {
        std::vector<MPI_Request> request(by_request ? 1 : 0);
        by_request ? with_request(arguments..., handle, request.data()) : plain(arguments..., handle);
        step_.complete(request);
        if (by_request) in.check();
    };
    if (operation == put) start(MPI_Put, MPI_Rput, TRIPLE(out), SLOT(target, origin));
    if (operation == get) start(MPI_Get, MPI_Rget, TRIPLE(in), SLOT(target, origin));
    if (operation == replace) start(MPI_Accumulate, MPI_Raccumulate, TRIPLE(out), SLOT(target, origin), MPI_REPLACE);
    if (operation == get_accumulate)
        start(MPI_Get_accumulate, MPI_Rget_accumulate, TRIPLE(out), TRIPLE(in), SLOT(target, origin), MPI_SUM);
}

#undef SLOT

void Window::check_fetched() {
    for (const Buffer& buffer : in_flight_) buffer.check();
    in_flight_.clear();
}

void Window::check_memory_under_lock() const {
    MPI_Win_lock(MPI_LOCK_SHARED, me_, 0, handle);
    check_memory();
    MPI_Win_unlock(me_, handle);
}

}  // namespace test
