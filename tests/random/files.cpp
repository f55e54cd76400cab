// Activities on files. Each sibling has a file of its own.
#include "random/files.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "random/buffer.hpp"

namespace test {
namespace {

std::string scratch_folder = "random_files.XXXXXX";

class File {
public:
    explicit File(const Step& step) : comm_(step.comm.handle) {
        const std::string path = scratch_folder + '/' + step.name + '.' + show(step.comm.number);
        const int mode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
        MPI_File_open(comm_, path.c_str(), mode, MPI_INFO_NULL, &handle);
    }
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File() { MPI_File_close(&handle); }

    /// Makes what each member wrote visible to all, and checks that it comes to this many values.
    void publish(int length) const {
        MPI_File_sync(handle);
        MPI_Barrier(comm_);
        MPI_File_sync(handle);
        MPI_Offset bytes = 0;
        MPI_File_get_size(handle, &bytes);
        CHECK_EQ(bytes, static_cast<MPI_Offset>(length * sizeof(Value)));
    }

    /// Shows the `first` block of this length, and then each `period`th.
    void view(int block, int first, int period, const char* representation) const {
        MPI_Datatype tile = MPI_DATATYPE_NULL;
        const int whole = block * period;
        const int start = block * first;
        MPI_Type_create_subarray(1, &whole, &block, &start, MPI_ORDER_C, MPI_UNSIGNED, &tile);
        MPI_Type_commit(&tile);
        MPI_File_set_view(handle, 0, MPI_UNSIGNED, tile, representation, MPI_INFO_NULL);
        MPI_Type_free(&tile);
    }

    MPI_File handle = MPI_FILE_NULL;

private:
    MPI_Comm comm_;
};

/// A read or write at the start of the view, in any of its forms.
class FileAccess {
public:
    FileAccess(Step& step, const File& file, const Buffer& buffer, bool writes)
        : file_(file.handle), buffer_(buffer), writes_(writes), form_(step.random.below(10)) {
        step.note((writes ? "a write of form " : "a read of form ") + show(form_));
        switch (form_) {
            case 0: either(MPI_File_write, MPI_File_read, TRIPLE(buffer), &status_); break;
            case 1: either(MPI_File_write_all, MPI_File_read_all, TRIPLE(buffer), &status_); break;
            case 2: either(MPI_File_write_at, MPI_File_read_at, 0, TRIPLE(buffer), &status_); break;
            case 3: either(MPI_File_write_at_all, MPI_File_read_at_all, 0, TRIPLE(buffer), &status_); break;
            case 4: either(MPI_File_iwrite, MPI_File_iread, TRIPLE(buffer), &request_); break;
            case 5: either(MPI_File_iwrite_all, MPI_File_iread_all, TRIPLE(buffer), &request_); break;
            case 6: either(MPI_File_iwrite_at, MPI_File_iread_at, 0, TRIPLE(buffer), &request_); break;
            case 7: either(MPI_File_iwrite_at_all, MPI_File_iread_at_all, 0, TRIPLE(buffer), &request_); break;
            case split: either(MPI_File_write_all_begin, MPI_File_read_all_begin, TRIPLE(buffer)); break;
            default: either(MPI_File_write_at_all_begin, MPI_File_read_at_all_begin, 0, TRIPLE(buffer));
        }
    }

    void finish() {
        if (request_ != MPI_REQUEST_NULL) MPI_Wait(&request_, &status_);
        if (form_ == split) either(MPI_File_write_all_end, MPI_File_read_all_end, buffer_.data(), &status_);
        if (form_ == split_at) either(MPI_File_write_at_all_end, MPI_File_read_at_all_end, buffer_.data(), &status_);
        int count = 0;
        MPI_Get_count(&status_, buffer_.type(), &count);
        CHECK_EQ(count, buffer_.count());
    }

private:
    enum { split = 8, split_at };

    template <class Write, class Read, class... Arguments>
    void either(Write write, Read read, Arguments... arguments) {
        writes_ ? write(file_, arguments...) : read(file_, arguments...);
    }

    MPI_File file_;
    const Buffer& buffer_;
    bool writes_;
    int form_;
    MPI_Request request_ = MPI_REQUEST_NULL;
    MPI_Status status_{};
};

/// The members' blocks alternate in the file. Each reads those that another wrote.
Activity file_views(Step& step) {
    const Group& members = step.comm.local();
    const int ranks = length_of(members);
    const int block = step.any_length(5'000);
    const int length = block * step.random.between(1, 6);
    const int writer = (step.comm.my_rank() + step.random.below(ranks)) % ranks;
    const char* representation = step.random.one_in(4) ? "external32" : "native";
    const File file(step);

    file.view(block, step.comm.my_rank(), ranks, representation);
    const Buffer out(step, step.data(rank, 0, length));
    FileAccess writing(step, file, out, true);
    co_await other_steps;
    writing.finish();
    out.check();
    file.publish(length * ranks);

    file.view(block, writer, ranks, representation);
    Buffer in(step, length);
    FileAccess reading(step, file, in, false);
    co_await other_steps;
    reading.finish();
    in.check(step.data(members[writer], 0, length));
}

/// Each member appends a record in the order of the ranks, and then another in any order.
Activity file_shared_pointer(Step& step) {
    enum { ordered, unordered };
    const Group& members = step.comm.local();
    const int ranks = length_of(members);
    const int length = step.any_length(5'000);
    const File file(step);
    file.view(1, 0, 1, "native");

    Buffer record(step, step.data(rank, ordered, length));
    MPI_File_write_ordered(file.handle, TRIPLE(record), MPI_STATUS_IGNORE);
    MPI_Barrier(step.comm.handle);
    record.fill(step.data(rank, unordered, length));
    std::vector<MPI_Request> request(step.own.below(2));
    if (request.empty()) MPI_File_write_shared(file.handle, TRIPLE(record), MPI_STATUS_IGNORE);
    if (!request.empty()) MPI_File_iwrite_shared(file.handle, TRIPLE(record), request.data());
    co_await other_steps;
    step.complete(request);
    file.publish(2 * ranks * length);

    std::vector<Values> unseen;
    for (const int process : members) unseen.push_back(step.data(process, unordered, length));
    for (int place = ranks; place < 2 * ranks; ++place) {
        MPI_File_read_at(file.handle, place * length, TRIPLE(record), MPI_STATUS_IGNORE);
        CHECK_EQ(std::erase(unseen, record.read()), 1U);
    }
    MPI_File_seek_shared(file.handle, 0, MPI_SEEK_SET);
    MPI_File_read_ordered(file.handle, TRIPLE(record), MPI_STATUS_IGNORE);
    record.check(step.data(rank, ordered, length));
}

const bool files_added = add_activities({
    {"file_views", file_views, 5, intra},
    {"file_shared_pointer", file_shared_pointer, 2, intra},
});

}  // namespace

ScratchFolder::ScratchFolder() {
    if (rank == 0) CHECK(mkdtemp(scratch_folder.data()) != nullptr);
    MPI_Bcast(scratch_folder.data(), scratch_folder.size(), MPI_CHAR, 0, MPI_COMM_WORLD);
}

ScratchFolder::~ScratchFolder() {
    MPI_Barrier(MPI_COMM_WORLD);
    const bool files_were_deleted_on_close = rank != 0 || rmdir(scratch_folder.c_str()) == 0;
    CHECK(files_were_deleted_on_close);
}

}  // namespace test
