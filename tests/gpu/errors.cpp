// A failure of the driver is an error of the call, which names the buffer; and MPI goes on working.
#include <sstream>

#include "gpu/device_array.hpp"

using namespace test;

namespace {

class FailingCopies {
public:
    explicit FailingCopies(bool here = true) { cuda().stand_in->copies_fail = here; }
    FailingCopies(const FailingCopies&) = delete;
    FailingCopies& operator=(const FailingCopies&) = delete;
    ~FailingCopies() { cuda().stand_in->copies_fail = false; }
};

void check_failure(int code, const std::string& call, const char* verb, const DeviceArray& array) {
    std::ostringstream buffer;
    buffer << " bytes at " << array.data()
           << " of a buffer in a GPU's memory: cuStreamSynchronize failed with CUDA_ERROR_ECC_UNCORRECTABLE";
    CHECK_ERROR(code, MPI_ERR_BUFFER, (call + ": cannot " + verb).c_str());
    CHECK_ERROR(code, MPI_ERR_BUFFER, buffer.str().c_str());
    CHECK_EQ(cuda().stand_in->unfinished_copies.load(), 0);
}

void check_still_working() {
    const DeviceArray data(long_count, rank);
    const DeviceArray room(long_count);
    swap_with_other(data, room);
    CHECK(room.holds(other()));
}

}  // namespace

CASE(a_buffer_that_is_longer_than_its_allocation_is_refused) {
    const ErrorsReturn errors(MPI_COMM_SELF);
    if (started().stand_in == nullptr) return;  // A real driver may have put another allocation behind it.
    const DeviceArray data(100);
    std::vector<int> packed(101);
    int position = 0;
    CHECK_ERROR(MPI_Pack(data.data(), 101, MPI_INT, packed.data(), 404, &position, MPI_COMM_SELF), MPI_ERR_BUFFER,
                "runs past the end of its allocation");
}

CASE(a_send_that_cannot_read_its_buffer_fails_and_so_does_its_receive) {
    if (started().stand_in == nullptr) return;
    const ErrorsReturn errors;
    for (const int count : {3, long_count}) {
        const DeviceArray array(count, 0, Memory::managed);
        const FailingCopies failing(rank == 0);
        if (rank == 0) {
            check_failure(MPI_Send(array.data(), count, MPI_INT, 1, 0, MPI_COMM_WORLD), "MPI_Send", "read", array);
        } else {
            CHECK_ERROR(MPI_Recv(array.data(), count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPI_ERR_OTHER,
                        "rank 0 has aborted the message");
        }
    }
    check_still_working();
}

CASE(a_receive_that_cannot_write_its_buffer_fails_alone) {
    if (started().stand_in == nullptr) return;
    const ErrorsReturn errors;
    for (const int count : {3, long_count}) {
        const DeviceArray array(count);
        const FailingCopies failing(rank == 1);
        if (rank == 0) {
            CHECK_EQ(MPI_Ssend(array.data(), count, MPI_INT, 1, 0, MPI_COMM_WORLD), MPI_SUCCESS);
        } else {
            check_failure(MPI_Recv(array.data(), count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), "MPI_Recv",
                          "write", array);
        }
    }
    check_still_working();
}

/// The receive's failure aborts the request, and with it a send whose memory the peer may be about to read.
CASE(a_send_is_aborted_while_its_memory_is_on_offer) {
    if (started().stand_in == nullptr) return;
    const ErrorsReturn errors;
    for (const Memory memory : {Memory::device, Memory::pinned}) {
        const DeviceArray array(long_count, rank, rank == 0 ? memory : Memory::device);
        const DeviceArray note(3);
        if (rank == 1) {
            const FailingCopies failing;
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Isendrecv(array.data(), long_count, MPI_INT, 0, 0, note.data(), 3, MPI_INT, 0, 0, MPI_COMM_WORLD,
                          &request);
            CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_BUFFER, "CUDA_ERROR_ECC_UNCORRECTABLE");
            array.write(numbers_from(-1, long_count));
            continue;
        }
        MPI_Message message = MPI_MESSAGE_NULL;
        MPI_Mprobe(1, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Ssend(note.data(), 3, MPI_INT, 1, 0, MPI_COMM_WORLD);
        const int code = MPI_Mrecv(array.data(), long_count, MPI_INT, &message, MPI_STATUS_IGNORE);
        if (ranks_share_memory() && memory == Memory::device) {
            CHECK(code == MPI_SUCCESS && array.holds(1));
        } else {
            CHECK_ERROR(code, MPI_ERR_OTHER, "rank 1 has aborted the message");
        }
    }
    check_still_working();
}

CASE(a_collective_reports_a_failure) {
    if (started().stand_in == nullptr) return;
    const DeviceArray data(3);
    const DeviceArray room(3);
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    if (ranks_share_memory()) MPI_Info_set(info, "coll_bcast", "shared");
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &comm);
    MPI_Info_free(&info);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    {
        const FailingCopies failing(rank == 1);
        const int code = MPI_Bcast(data.data(), 3, MPI_INT, 0, comm);
        rank == 0 ? CHECK_EQ(code, MPI_SUCCESS) : check_failure(code, "MPI_Bcast", "write", data);
    }
    // It might have missed a round in shared memory, and would then take the last one's data for the next one's.
    if (rank == 1 && ranks_share_memory())
        CHECK_ERROR(MPI_Bcast(data.data(), 3, MPI_INT, 0, comm), MPI_ERR_BUFFER, "CUDA_ERROR_ECC_UNCORRECTABLE");
    MPI_Comm_free(&comm);
    const ErrorsReturn errors(MPI_COMM_SELF);
    const FailingCopies failing;
    check_failure(MPI_Reduce_local(data.data(), room.data(), 3, MPI_INT, MPI_SUM), "MPI_Reduce_local", "read", data);
}

CASE(an_access_to_a_window_reports_a_failure) {
    if (started().stand_in == nullptr) return;
    const DeviceArray array(3);
    std::array<int, 3> exposed{};
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(exposed.data(), sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    const FailingCopies failing;
    MPI_Win_lock_all(0, window);
    CHECK_EQ(MPI_Put(array.data(), 3, MPI_INT, other(), 0, 3, MPI_INT, window), MPI_SUCCESS);
    check_failure(MPI_Win_flush(other(), window), "MPI_Win_flush", "read", array);
    CHECK_EQ(MPI_Get(array.data(), 3, MPI_INT, other(), 0, 3, MPI_INT, window), MPI_SUCCESS);
    check_failure(MPI_Win_flush(other(), window), "MPI_Win_flush", "write", array);
    CHECK_EQ(MPI_Win_unlock_all(window), MPI_SUCCESS);
    CHECK_EQ(MPI_Win_free(&window), MPI_SUCCESS);
}
