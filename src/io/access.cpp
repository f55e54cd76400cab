#include "io/access.hpp"

namespace chorus {
namespace {

/// One rank's read or write, with all that it refers to.
struct Access {
    File& file;
    AccessForm form;
    Array memory;
    Ref<const Datatype> type;
    Ref<const Datatype> filed;  ///< The type as it lies in the file.
    View view;
    Region region;
};

/// Where an access of `etypes` etypes begins. A shared pointer moves past it.
Count take_position(File& file, Positioning positioning, Count offset, Count etypes) {
    if (positioning == Positioning::shared) return file.shared_pointer->advance(etypes);
    if (positioning == Positioning::ordered) {
        const Count so_far = file.team.running_total(etypes);
        const Rank last = file.team.size() - 1;
        const auto take_all = [&] {
            if (file.team.rank() != last) return Count{0};
            const Count start = file.shared_pointer->advance(so_far);
            // If the last etype is out of reach, this fails on every rank, and none is left waiting for the others.
            if (so_far > 0) static_cast<void>(file.view.offset_of(checked_sum(start, so_far - 1)));
            return start;
        };
        return file.team.all_learn(take_all, last) + so_far - etypes;
    }
    file.require_random_access();
    if (positioning == Positioning::individual) return file.position;
    if (offset < 0) fail(Err::arg, "offset is {}, but must not be negative", offset);
    return offset;
}

Task run(Schedule& schedule, const Access& access) {
    const Representation& representation = *access.view.representation;
    const bool reading = access.form.direction == Direction::read;
    const Representation::Conversion& convert = reading ? representation.read : representation.write;
    const Buffer memory = access.memory;
    Transfer transfer{access.form.direction, access.region, memory};

    Scratch converted;
    ErrorCode error = attempt([&] {
        if (!convert && memory.size() != access.region.size()) {
            fail(Err::conversion, "datarep '{}' has no conversion function, but makes {} bytes of {}",
                 representation.name, access.region.size(), memory.size());
        }
        if (!convert) return;
        converted = Scratch(access.region.size());
        transfer.data = bytes_of_all(converted);
        if (!reading) convert(access.memory, memory.size(), converted.data());
    });

    if (access.form.collective) {
        const Team::Place place(access.file.team);
        co_await place.wait(schedule);
        co_await access.file.two_phase->run(schedule, transfer, error);
    } else {
        const auto alone = [&] { transfer_alone(*access.file.storage, transfer); };
        if (error == 0) co_await access.file.atomicity->run(schedule, alone, error);
        if (error != 0) throw error_with(error);
    }

    schedule.status.bytes = convert ? size_in_memory(*access.type, *access.filed, transfer.moved) : transfer.moved;
    if (convert && reading) convert(access.memory, schedule.status.bytes, converted.data());
}

Access prepare(File& file, AccessForm form, Count offset, const Array& memory) {
    file.require(form.direction);
    Access access{file, form, memory, memory.type, file.view.representation->in_file(*memory.type), file.view, {}};
    const Count bytes = checked_product(memory.count, access.filed->size());
    const Count etypes = access.view.etypes_in(bytes);
    access.region = access.view.region(take_position(file, form.positioning, offset, etypes), bytes);
    if (form.positioning == Positioning::individual) file.position += etypes;
    return access;
}

}  // namespace

Status access_now(File& file, AccessForm form, Count offset, const Array& memory) {
    const Access access = prepare(file, form, offset, memory);
    return run_task(file.team.comm->worker, [&](Schedule& schedule) { return run(schedule, access); }, Unspecified{});
}

Ref<Request> start_access(File& file, AccessForm form, Count offset, const Array& memory) {
    Ref<Request> request = make_task_request(
        file.team.comm->worker, &file,
        [access = prepare(file, form, offset, memory)](Schedule& schedule) { return run(schedule, access); });
    request->collective = form.collective;
    request->start();
    // Only atomic mode's mutex can have held it up, and that must not be granted to a rank that has gone to compute.
    if (!form.collective)
        wait_until(file.team.comm->worker, [&] { return request->done(); }, "its turn at a file in atomic mode");
    return request;
}

}  // namespace chorus
