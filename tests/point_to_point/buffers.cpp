// Buffered sends, with the buffer of the process, of a communicator and of a session.
#include <functional>

#include "payload.hpp"

using namespace test;

namespace {

/// The calls of one kind of buffer, in which `Size` chooses the int or the _c form.
template <class Size>
struct BufferCalls {
    std::function<int(void*, Size)> attach;
    std::function<int(void*, Size*)> detach;
    std::function<int()> flush;
    std::function<int(MPI_Request*)> iflush;
};

template <class Size>
void exercise(MPI_Comm comm, const BufferCalls<Size>& calls) {
    const ErrorsReturn on_comm(comm);
    const ErrorsReturn on_self(MPI_COMM_SELF);
    constexpr int never_eager = 1024 * 1024 + 1;  // So a message stays in the buffer until it is received.
    std::vector<char> space(2 * (never_eager + MPI_BSEND_OVERHEAD));
    Payload out(never_eager, Layout::gapped);
    const auto send = [&](int seed) { return MPI_Bsend(BUFFER(out.fill(seed)), right(), 0, comm); };
    const auto receive = [&](int seed) {
        Payload in(never_eager);
        MPI_Recv(BUFFER(in), left(), 0, comm, MPI_STATUS_IGNORE);
        CHECK(in.holds(seed));
    };

    CHECK_ERROR(send(0), MPI_ERR_BUFFER, "no buffer is attached");
    CHECK_EQ(calls.attach(space.data(), std::ssize(space)), MPI_SUCCESS);
    CHECK_ERROR(calls.attach(space.data(), 1), MPI_ERR_BUFFER, "attached already");
    for (const int seed : {1, 2}) CHECK_EQ(send(seed), MPI_SUCCESS);
    CHECK_ERROR(send(0), MPI_ERR_BUFFER, "has 1048577 bytes, but only");

    MPI_Request flushed;
    int done = 1;
    calls.iflush(&flushed);
    MPI_Test(&flushed, &done, MPI_STATUS_IGNORE);
    CHECK_EQ(done, 0);
    MPI_Barrier(comm);
    for (const int seed : {1, 2}) receive(seed);
    MPI_Wait(&flushed, MPI_STATUS_IGNORE);

    for (const int first : {3, 5}) {
        for (const int seed : {first, first + 1}) CHECK_EQ(send(seed), MPI_SUCCESS);
        for (const int seed : {first, first + 1}) receive(seed);
        CHECK_EQ(calls.flush(), MPI_SUCCESS);
    }
    void* address = nullptr;
    Size bytes = 0;
    calls.detach(&address, &bytes);
    CHECK(address == space.data() && bytes == std::ssize(space));

    calls.attach(MPI_BUFFER_AUTOMATIC, -1);  // The size is ignored.
    for (int seed = 0; seed < 5; ++seed) CHECK_EQ(send(seed), MPI_SUCCESS);
    for (int seed = 0; seed < 5; ++seed) receive(seed);
    calls.detach(&address, &bytes);
    CHECK(address == MPI_BUFFER_AUTOMATIC);
}

template <class Size>
BufferCalls<Size> calls_on(auto handle, auto attach, auto detach, auto flush, auto iflush) {
    return {std::bind_front(attach, handle), std::bind_front(detach, handle), std::bind_front(flush, handle),
            std::bind_front(iflush, handle)};
}

}  // namespace

CASE(process_buffer) {
    exercise<int>(MPI_COMM_WORLD, {MPI_Buffer_attach, MPI_Buffer_detach, MPI_Buffer_flush, MPI_Buffer_iflush});
    exercise<MPI_Count>(MPI_COMM_WORLD,
                        {MPI_Buffer_attach_c, MPI_Buffer_detach_c, MPI_Buffer_flush, MPI_Buffer_iflush});
}

CASE(communicator_buffer) {
    const MPI_Comm comm = MPI_COMM_WORLD;
    exercise(comm, calls_on<int>(comm, MPI_Comm_attach_buffer, MPI_Comm_detach_buffer, MPI_Comm_flush_buffer,
                                 MPI_Comm_iflush_buffer));
    exercise(comm, calls_on<MPI_Count>(comm, MPI_Comm_attach_buffer_c, MPI_Comm_detach_buffer_c, MPI_Comm_flush_buffer,
                                       MPI_Comm_iflush_buffer));
}

CASE(session_buffer) {
    MPI_Info info;
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_SINGLE");  // Or the remaining cases would run with locking on.
    MPI_Session_init(info, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "buffers", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    exercise(comm, calls_on<int>(session, MPI_Session_attach_buffer, MPI_Session_detach_buffer,
                                 MPI_Session_flush_buffer, MPI_Session_iflush_buffer));
    exercise(comm, calls_on<MPI_Count>(session, MPI_Session_attach_buffer_c, MPI_Session_detach_buffer_c,
                                       MPI_Session_flush_buffer, MPI_Session_iflush_buffer));
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Info_free(&info);
    MPI_Session_finalize(&session);
}
