// Reductions and their operations.
#include <limits>

#include "api/callback_context.hpp"
#include "api/form.hpp"

namespace chorus::api {
namespace {

template <class Length>
void op_create(Named<void (*)(void*, void*, Length*, MPI_Datatype*)> function, bool commute, HandleOut<Op> result) {
    const Ref<Op> op = make<Op>();
    op->commutative = commute;
    op->callback = [function = &required(function.value, function.name)](Array in, Array inout) {
        const LentHandle lent(*in.type);
        constexpr Count most = std::numeric_limits<Length>::max();
        for (Count done = 0; done < in.count; done += most) {
            auto length = static_cast<Length>(std::min(in.count - done, most));
            MPI_Datatype type = handle_for<Datatype>(lent.number());
            call_back(function, in.part(done, most).base, inout.part(done, most).base, &length, &type);
        }
    };
    result.set(op);
}

void op_create_x(Named<MPIX_User_function_x*> function, Named<MPIX_Destructor_function*> destructor, bool commute,
                 void* state, HandleOut<Op> result) {
    const Ref<Op> op = make<Op>();
    const auto context = std::make_shared<CallbackContext>(state);
    op->commutative = commute;
    op->callback = [function = &required(function.value, function.name), context](Array in, Array inout) {
        const LentHandle lent(*in.type);
        call_back(function, in.base, inout.base, in.count, handle_for<Datatype>(lent.number()), context->state);
    };
    result.set(op);
    context->destructor = destructor.value;
}

void op_free(HandleInOut<Op> op) {
    if (op->predefined()) fail(Err::op, "op is {}, which is predefined", name_of(static_cast<OpKind>(op->number())));
    op.close();
}

void op_commutative(const Op& op, int& commute) { commute = op.commutative; }

void reduce_local(Memory in, Memory inout, Count count, const Datatype& type, const Op& op) {
    const Ref<const Op> keep(op);  // Another thread may free it while its function runs.
    const Reduction reduction(op, type);
    if (count > 0 && in.address == inout.address && in.address != nullptr)
        fail(Err::buffer, "inbuf and inoutbuf are the same");
    const Array result = inout.array(count, type);
    reduction.combine(in.array(count, type), result, result);
}

/// The arguments that all reductions share.
struct Operands {
    Operands(Form& form, Count count, const Datatype& type, const Op& op)
        : input{nullptr, count, &form.hold(type)},
          result(input),
          op(op),
          reduction(form.hold(op), type),
          key{.bytes = checked_product(count, type.size()), .ordered = !op.commutative} {}

    void use(const Memory& send, const Memory& receive, Count result_count, const Comm& comm) {
        if (key.bytes > 0 && result_count > 0 && send.address == receive.address && send.address != nullptr &&
            !send.in_place())
            refuse_alias(send, receive);
        input = (in_place(send, comm) ? receive : send).array(input.count, *input.type);
        result = receive.array(result_count, *input.type);
    }

    [[nodiscard]] auto described(Rank root = undefined, const Partition* parts = nullptr) const {
        return [=, this] {
            const auto type_of = [type = input.type](int) -> const Datatype& { return *type; };
            return CollectiveCall{.shape = root != undefined ? Shape::to_root : Shape::none,
                                  .root = root,
                                  .sent = {Blocks::repeating(input), type_of},
                                  .received = {Blocks::repeating(result), type_of},
                                  .one_signature = true,
                                  .op = &op,
                                  .parts = parts,
                                  .in_place = input.base == result.base};
        };
    }

    Array input;
    Array result;
    const Op& op;
    Reduction reduction;
    SelectionKey key;
};

void reduce(Form& form, Memory send, Memory receive, auto count, Named<MPI_Datatype> type, Named<MPI_Op> op,
            Named<Rank> root, Comm& comm) {
    const Rooted role(root, comm);
    // A bystander's other arguments mean nothing, so it gets harmless ones.
    const bool bystander = role.root == proc_null;
    Operands operands(form, bystander ? 0 : not_negative(count.value, count.name, Err::count),
                      CommittedType::in(bystander ? MPI_BYTE : type.value, type.name),
                      object<Op>(bystander ? MPI_BOR : op.value, op.name));
    const Array shape = operands.input;
    if (role.is_root && role.has_own_block) {
        operands.use(send, receive, shape.count, comm);
    } else if (role.is_root) {
        operands.result = receive.array(shape.count, *shape.type);
    } else {
        operands.input = send.array(shape.count, *shape.type);
    }
    form.run(comm, operands.described(role.root), coll::reduce, operands.key, operands.input, operands.result,
             operands.reduction, role.root);
}

void combine(Form& form, const Catalog<Array, Array, Reduction>& operation, Memory send, Memory receive, Count count,
             const Datatype& type, const Op& op, Comm& comm) {
    Operands operands(form, count, type, op);
    const bool result_unused = &operation == &coll::exscan && comm.rank() == 0;
    operands.use(send, receive, result_unused ? 0 : count, comm);
    form.run(comm, operands.described(), operation, operands.key, operands.input, operands.result, operands.reduction);
}

void allreduce(Form& form, Memory send, Memory receive, Count count, const Datatype& type, const Op& op, Comm& comm) {
    combine(form, coll::allreduce, send, receive, count, type, op, comm);
}

void scan(Form& form, Memory send, Memory receive, Count count, const Datatype& type, const Op& op, Comm& comm) {
    require_intra(comm, "comm");
    combine(form, coll::scan, send, receive, count, type, op, comm);
}

void exscan(Form& form, Memory send, Memory receive, Count count, const Datatype& type, const Op& op, Comm& comm) {
    require_intra(comm, "comm");
    combine(form, coll::exscan, send, receive, count, type, op, comm);
}

void combine_and_deal(Form& form, const Catalog<Array, Array, Reduction, Partition>& operation, Memory send,
                      Memory receive, Partition parts, const Datatype& type, const Op& op, Comm& comm) {
    Operands operands(form, parts.first(comm.size()), type, op);
    operands.use(send, receive, parts.of(operands.input, comm.rank()).count, comm);
    form.run(comm, operands.described(undefined, &parts), operation, operands.key, operands.input, operands.result,
             operands.reduction, parts);
}

void reduce_scatter(Form& form, Memory send, Memory receive, auto counts, const Datatype& type, const Op& op,
                    Comm& comm) {
    combine_and_deal(form, coll::reduce_scatter, send, receive, form.partition(counts.first(comm.size())), type, op,
                     comm);
}

void reduce_scatter_block(Form& form, Memory send, Memory receive, Count count, const Datatype& type, const Op& op,
                          Comm& comm) {
    checked_product(count, comm.size());
    combine_and_deal(form, coll::reduce_scatter_block, send, receive, Partition(count), type, op, comm);
}

}  // namespace
}  // namespace chorus::api

#include "generated/reductions.inc"
