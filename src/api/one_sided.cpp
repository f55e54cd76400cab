// One-sided transfers.
#include "tools/check/one_sided.hpp"

#include "api/entry.hpp"
#include "datatype/constructors.hpp"
#include "rma/access.hpp"
#include "tools/profile/recorder.hpp"

namespace chorus::api {
namespace {

using rma::Action;
using rma::Update;

/// The target's side of an access, as the program gives it.
struct Remote {
    Named<Rank> rank;
    Aint displacement;
    Count count;
    Named<MPI_Datatype> datatype;
    Window& window;

    [[nodiscard]] bool nobody() const { return rank.value == proc_null; }

    /// Holding it lets another thread free it meanwhile.
    [[nodiscard]] Ref<const Datatype> type() const {
        return CommittedType::in(count == 0 && is_null<Datatype>(datatype.value) ? MPI_BYTE : datatype.value,
                                 datatype.name);
    }

    [[nodiscard]] Buffer locate(const Datatype& type) const {
        return rma::locate(window, checked_rank(rank.value, rank.name, window.size(), window.label()), displacement,
                           count, type);
    }
};

/// Most accesses are of one basic type, to memory that this process has mapped. Those take a fraction of the steps.
/// Any other access, and any with a bad argument, takes the general path.
struct Shortcut {
    Shortcut(const Data& origin, const Remote& target)
        : type(Object::find<Datatype>(number_of<Datatype>(target.datatype.value))) {
        Count bytes = 0;
        if (type == nullptr || type->basic() == nullptr || origin.type.value != target.datatype.value ||
            origin.count.value != target.count || __builtin_mul_overflow(target.count, type->size(), &bytes) ||
            !origin.memory.ordinary() || target.rank.value < 0 || target.rank.value >= target.window.size() ||
            process.watching || gpu::may_be_present()) {
            return;
        }
        const rma::Target& known = target.window.target(target.rank.value);
        size = bytes;
        address = rma::locate_mapped(target.window, known, target.displacement, size);
        lock = known.update_lock;
    }

    [[nodiscard]] bool found() const { return address != nullptr; }
    [[nodiscard]] bool may_update(const Window& window) const { return found() && !window.card_atomics; }
    [[nodiscard]] Buffer at(const Memory& memory) const { return {memory.address, size}; }
    [[nodiscard]] Buffer place() const { return {address, size}; }

    const Datatype* type;
    std::byte* address = nullptr;
    Count size = 0;
    rma::UpdateLock* lock = nullptr;
};

/// As much of `room` as `data` fills. As with a message, it is an error only if there is too little.
Buffer filled(const Buffer& room, const char* receiver, const Buffer& data, const char* sender) {
    if (data.size() > room.size()) [[unlikely]]
        fail(Err::truncate, "the {} has {} bytes, but the {} holds only {}", sender, data.size(), receiver,
             room.size());
    return room.first(data.size());
}

/// `operands` are the program's own buffers that the access reads.
[[gnu::cold, gnu::noinline]] Ref<Request> perform_watched(Window& window, const rma::Access& access,
                                                          std::span<const Buffer> operands) {
    if (process.profiling)
        tools::record_access((*window.comm->group)[access.rank], access.operand.size(), access.result.size());
    return process.checking ? tools::checked_access(window, access, operands) : rma::perform(window, access);
}

Ref<Request> perform_counted(Window& window, const rma::Access& access) {
    if (process.watching) [[unlikely]]
        return perform_watched(window, access, {&access.operand, 1});
    return rma::perform(window, access);
}

// Each of these three returns null if the access is complete. `awaited` says that the program gets its request.

[[gnu::noinline]] Ref<Request> write(const Data& origin, const Remote& target, bool awaited) {
    const Typed data = origin.checked();
    if (target.nobody()) return {};
    const Ref<const Datatype> type = target.type();
    const Buffer place = filled(target.locate(*type), "target", data.buffer, "origin");
    return perform_counted(
        target.window,
        {Action::put, target.rank.value, place, data.buffer, {}, {type.get(), data.type.get()}, awaited});
}

[[gnu::noinline]] Ref<Request> read(const Data& origin, const Remote& target, bool awaited) {
    const Typed room = origin.checked();
    if (target.nobody()) return {};
    const Ref<const Datatype> type = target.type();
    const Buffer place = target.locate(*type);
    const Buffer result = filled(room.buffer, "origin", place, "target");
    return perform_counted(target.window,
                           {Action::get, target.rank.value, place, {}, result, {type.get(), room.type.get()}, awaited});
}

const Datatype& element_of(const Datatype& type, const char* name) {
    const Datatype* element = type.element();
    if (element == nullptr) fail(Err::type, "{} is built from several predefined types, but may use only one", name);
    return *element;
}

/// Different names for the same thing, such as MPI_LONG and MPI_INT64_T, are let through.
void require_alike(const Datatype& given, const char* name, const Datatype& element) {
    const Datatype& own = element_of(given, name);
    const bool both_basic = own.basic() != nullptr && element.basic() != nullptr;
    const auto is_floating = [](const Datatype& leaf) { return leaf.basic()->format >= Format::ieee; };
    const auto is_bfloat = [](const Datatype& leaf) { return leaf.basic()->format == Format::bfloat16; };
    const bool alike = both_basic && own.size() == element.size() && is_floating(own) == is_floating(element) &&
                       is_bfloat(own) == is_bfloat(element);
    if (&own != &element && !alike)
        fail(Err::type, "{} and target_datatype are built from different predefined types", name);
}

OpKind kind_of(const Op& op) {
    if (!op.predefined()) fail(Err::op, "op is the program's own, but only predefined operations can accumulate");
    return static_cast<OpKind>(op.number());
}

/// `fetch` may be null.
[[gnu::noinline]] Ref<Request> update(const Data& origin, const Data* fetch, const Remote& target, const Op& op,
                                      bool awaited) {
    const OpKind kind = kind_of(op);
    if (kind == OpKind::no_op && fetch == nullptr) fail(Err::op, "op is MPI_NO_OP, which is only for calls that fetch");
    const Typed operand = kind != OpKind::no_op ? origin.checked() : Typed{};
    const Typed result = fetch != nullptr ? fetch->checked() : Typed{};
    if (target.nobody()) return {};
    const Ref<const Datatype> type = target.type();
    const Buffer whole = target.locate(*type);
    const Buffer place = operand.type ? filled(whole, "target", operand.buffer, "origin") : whole;
    // What a short origin leaves of the target is still fetched.
    const Buffer only_read = whole.first(result.buffer.size()).after(place.size());
    if (place.empty() && only_read.empty()) return {};
    const Datatype& element = element_of(*type, target.datatype.name);
    if (operand.type && operand.type.get() != type.get()) require_alike(*operand.type, origin.type.name, element);
    const Buffer old = result.type ? filled(result.buffer, "result", place, "target") : Buffer();
    const rma::Access::Types types{type.get(), operand.type.get(), result.type.get()};
    if (!only_read.empty()) {
        const Ref<Request> rest = perform_counted(target.window, {Action::update,
                                                                  target.rank.value,
                                                                  only_read,
                                                                  {},
                                                                  result.buffer.slice(place.size(), only_read.size()),
                                                                  types,
                                                                  awaited,
                                                                  Update::of(OpKind::no_op, element)});
        if (place.empty()) return rest;
        if (awaited && rest) rma::await(target.window, *rest);
    }
    return perform_counted(target.window, {Action::update, target.rank.value, place, operand.buffer, old, types,
                                           awaited, Update::of(kind, element)});
}

void hand_over(Ref<Request> request, Window& window, HandleOut<Request> out) {
    if (!request) {
        (request = make<FinishedRequest>(&window))->start();
        rma::sync(window);  // Waiting for this request will make no progress.
    }
    out.set(request);
}

using TargetType = Named<MPI_Datatype>;

void put(const Data& origin, Named<Rank> rank, Aint disp, Count count, TargetType type, Window& window) {
    const Shortcut shortcut(origin, {rank, disp, count, type, window});
    if (shortcut.found()) return copy(shortcut.at(origin.memory), shortcut.place());
    write(Data(origin), {rank, disp, count, type, window}, false);
}

void rput(const Data& origin, Named<Rank> rank, Aint disp, Count count, TargetType type, Window& window,
          HandleOut<Request> request) {
    hand_over(write(origin, {rank, disp, count, type, window}, true), window, request);
}

void get(const Data& origin, Named<Rank> rank, Aint disp, Count count, TargetType type, Window& window) {
    const Shortcut shortcut(origin, {rank, disp, count, type, window});
    if (shortcut.found()) return copy(shortcut.place(), shortcut.at(origin.memory));
    read(Data(origin), {rank, disp, count, type, window}, false);
}

void rget(const Data& origin, Named<Rank> rank, Aint disp, Count count, TargetType type, Window& window,
          HandleOut<Request> request) {
    hand_over(read(origin, {rank, disp, count, type, window}, true), window, request);
}

void accumulate(const Data& origin, Named<Rank> rank, Aint disp, Count count, TargetType type, const Op& op,
                Window& window) {
    const Shortcut shortcut(origin, {rank, disp, count, type, window});
    if (shortcut.may_update(window) && kind_of(op) != OpKind::no_op) {
        return Update::of(kind_of(op), *shortcut.type)
            .apply_directly(shortcut.place(), shortcut.lock, shortcut.at(origin.memory), {});
    }
    update(Data(origin), nullptr, {rank, disp, count, type, window}, op, false);
}

void raccumulate(const Data& origin, Named<Rank> rank, Aint disp, Count count, TargetType type, const Op& op,
                 Window& window, HandleOut<Request> request) {
    hand_over(update(origin, nullptr, {rank, disp, count, type, window}, op, true), window, request);
}

void get_accumulate(const Data& origin, const Data& result, Named<Rank> rank, Aint disp, Count count, TargetType type,
                    const Op& op, Window& window) {
    update(origin, &result, {rank, disp, count, type, window}, op, false);
}

void rget_accumulate(const Data& origin, const Data& result, Named<Rank> rank, Aint disp, Count count, TargetType type,
                     const Op& op, Window& window, HandleOut<Request> request) {
    hand_over(update(origin, &result, {rank, disp, count, type, window}, op, true), window, request);
}

const Datatype& predefined_type(TargetType given) {
    const Datatype& type = CommittedType::in(given.value, given.name);
    if (type.basic() == nullptr && !is_permanent(type)) fail(Err::type, "datatype is derived, but must be predefined");
    if (type.size() == 0) fail(Err::type, "datatype is {}, which holds no value", type.name);
    return type;
}

void fetch_and_op(Memory origin, Memory result, TargetType type, Named<Rank> rank, Aint disp, const Op& op,
                  Window& window) {
    const Shortcut shortcut({origin, {1, "count"}, type}, {rank, disp, 1, type, window});
    if (shortcut.may_update(window) && result.ordinary() && result.address != origin.address) {
        return Update::of(kind_of(op), *shortcut.type)
            .apply(shortcut.place(), shortcut.lock, shortcut.at(origin).data(), shortcut.at(result).data());
    }
    if (rank.value == proc_null) return;
    predefined_type(type);
    const Data fetched{result, {1, "count"}, type};
    update({origin, {1, "count"}, type}, &fetched, {rank, disp, 1, type, window}, op, false);
}

void compare_and_swap(Memory origin, Memory compare, Memory result, TargetType given, Named<Rank> rank, Aint disp,
                      Window& window) {
    if (rank.value == proc_null) return;
    const Datatype& type = predefined_type(given);
    const Update swap = Update::of(Update::compare_and_swap, type);
    std::array<std::byte, 2 * sizeof(Int128)> values;
    const Buffer replacement = origin.array(1, type);
    const Buffer expected = compare.array(1, type);
    const Buffer old = result.array(1, type);
    replacement.pack(values.data());
    expected.pack(values.data() + type.size());
    const Buffer place = Remote{rank, disp, 1, given, window}.locate(type);
    const Buffer operand(values.data(), 2 * type.size());
    const rma::Access access(Action::update, rank.value, place, operand, old, {}, false, swap);
    if (process.watching) [[unlikely]] {
        // MPI asks only that the origin and the result be apart.
        const Count compared = compare.address != result.address ? type.size() : 0;
        perform_watched(window, access, std::array{replacement, expected.first(compared)});
    } else {
        rma::perform(window, access);
    }
}

}  // namespace
}  // namespace chorus::api

#include "generated/one_sided.inc"
