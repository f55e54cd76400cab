// Files on NFS. Each rank's working folder is its host's mount of one export. Rank 0 is alone on its host.
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "support/cases.hpp"

using namespace test;

namespace {

constexpr int creating = MPI_MODE_CREATE | MPI_MODE_RDWR;

class OpenFile {
public:
    OpenFile(MPI_Comm comm, const std::string& name, int amode) {
        CHECK_ERROR(MPI_File_open(comm, name.c_str(), amode, MPI_INFO_NULL, &handle_), MPI_SUCCESS, "");
        MPI_File_set_errhandler(handle_, MPI_ERRORS_ARE_FATAL);
    }
    OpenFile(const OpenFile&) = delete;
    OpenFile& operator=(const OpenFile&) = delete;
    ~OpenFile() { MPI_File_close(&handle_); }
    explicit(false) operator MPI_File() const { return handle_; }

    void write(MPI_Offset offset, const std::string& text) const {
        MPI_File_write_at(handle_, offset, text.data(), static_cast<int>(text.size()), MPI_CHAR, MPI_STATUS_IGNORE);
    }

    [[nodiscard]] std::string read(int most = 1000) const {
        std::string text(most, '?');
        MPI_Status status;
        MPI_File_read_at(handle_, 0, text.data(), most, MPI_CHAR, &status);
        MPI_Get_count(&status, MPI_CHAR, &most);
        CHECK_EQ(text.find_first_not_of('?', most), std::string::npos);
        return text.substr(0, most);
    }

    /// Also checks that the end of the file is found there.
    void check_size(MPI_Offset expected) const {
        MPI_Offset found = 0;
        MPI_File_get_size(handle_, &found);
        CHECK_EQ(found, expected);
        MPI_File_seek(handle_, 0, MPI_SEEK_END);
        MPI_File_get_position(handle_, &found);
        CHECK_EQ(found, expected);
    }

    /// Runs `work` between two of the standard's sync, barrier, sync.
    void in_between_syncs(auto work) const {
        sync_with_all();
        work();
        sync_with_all();
    }

private:
    void sync_with_all() const {
        MPI_File_sync(handle_);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_File_sync(handle_);
    }

    MPI_File handle_ = MPI_FILE_NULL;
};

bool is_last() { return rank == size - 1; }

int open_and_close(const char* name, int amode) {
    MPI_File file = MPI_FILE_NULL;
    const int code = MPI_File_open(MPI_COMM_WORLD, name, amode, MPI_INFO_NULL, &file);
    return code == MPI_SUCCESS ? MPI_File_close(&file) : code;
}

/// The others wait meanwhile.
void only_on(int worker, auto work) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == worker) work();
    MPI_Barrier(MPI_COMM_WORLD);
}

/// Makes this host remember that there is no such file.
void look_in_vain(const char* name) { CHECK(access(name, F_OK) != 0); }

}  // namespace

CASE(a_deleted_file_can_be_created_again) {
    for (int round = 0; round < 5; ++round) {
        look_in_vain("again");
        {
            const OpenFile file(MPI_COMM_WORLD, "again", creating);
            file.check_size(0);
            file.in_between_syncs([&] { file.write(rank, "x"); });
            CHECK_EQ(file.read(), std::string(size, 'x'));
        }
        only_on(round % size, [] { CHECK_EQ(MPI_File_delete("again", MPI_INFO_NULL), MPI_SUCCESS); });
        CHECK_ERROR(MPI_File_delete("again", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE, "again");
    }
}

CASE(exclusive_creation_and_deleting_on_close_hold_on_every_host) {
    for (int round = 0; round < 3; ++round) {
        {
            const OpenFile file(MPI_COMM_WORLD, "only", creating | MPI_MODE_EXCL | MPI_MODE_DELETE_ON_CLOSE);
            CHECK_ERROR(open_and_close("only", creating | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS, "only");
        }
        CHECK_ERROR(open_and_close("only", MPI_MODE_RDWR), MPI_ERR_NO_SUCH_FILE, "only");
        CHECK_ERROR(MPI_File_delete("only", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE, "only");
    }
}

CASE(a_name_leads_to_what_another_host_has_put_there) {
    const auto save = [](const char* text) { OpenFile(MPI_COMM_SELF, "folder/state", creating).write(0, text); };
    look_in_vain("folder");
    only_on(size - 1, [&] {
        CHECK_EQ(mkdir("folder", 0700), 0);
        save("first");
    });
    CHECK_EQ(OpenFile(MPI_COMM_WORLD, "folder/state", MPI_MODE_RDONLY).read(), "first");
    look_in_vain("folder/old");
    only_on(size - 1, [&] {
        CHECK_EQ(std::rename("folder/state", "folder/old"), 0);
        save("second");
    });
    only_on(0, [] { CHECK_EQ(OpenFile(MPI_COMM_SELF, "folder/state", MPI_MODE_RDONLY).read(), "second"); });
    only_on(0, [] {
        for (const char* name : {"folder/old", "folder/state"}) CHECK_EQ(MPI_File_delete(name, MPI_INFO_NULL), 0);
        CHECK_EQ(rmdir("folder"), 0);
    });
}

CASE(sizes_are_never_stale) {
    const OpenFile file(MPI_COMM_WORLD, "sized", creating | MPI_MODE_DELETE_ON_CLOSE);
    const auto last_writes = [&](MPI_Offset offset) {
        file.in_between_syncs([&] { file.write(offset, is_last() ? "tail" : ""); });
    };
    file.check_size(0);
    MPI_File_set_size(file, 100);
    file.check_size(100);
    MPI_File_preallocate(file, 200);
    file.check_size(200);
    last_writes(300);
    file.check_size(304);

    MPI_Offset position = 0;
    last_writes(400);
    MPI_File_seek_shared(file, 0, MPI_SEEK_END);
    MPI_File_get_position_shared(file, &position);
    CHECK_EQ(position, 404);
    last_writes(500);
    MPI_File_get_position(OpenFile(MPI_COMM_WORLD, "sized", MPI_MODE_WRONLY | MPI_MODE_APPEND), &position);
    CHECK_EQ(position, 504);
}

CASE(ranks_of_one_host_may_ask_for_the_size_at_once) {
    const OpenFile file(MPI_COMM_WORLD, "growing", creating | MPI_MODE_DELETE_ON_CLOSE);
    for (int length = 1; length <= 50; ++length) {
        MPI_File_set_size(file, length);
        file.check_size(length);
    }
}

CASE(setting_the_size_takes_account_of_another_hosts_writes) {
    const OpenFile file(MPI_COMM_WORLD, "cut", creating | MPI_MODE_DELETE_ON_CLOSE);
    const std::string text(100, 'x');
    file.in_between_syncs([&] { file.write(0, is_last() ? text : ""); });
    MPI_File_set_size(file, 0);  // Which is the size that rank 0's host saw last.
    CHECK_EQ(file.read(), "");
    file.in_between_syncs([&] { file.write(0, is_last() ? text : ""); });
    MPI_File_preallocate(file, 50);
    CHECK_EQ(file.read(), text);
}

CASE(ranks_that_open_a_file_apart_share_its_pages) {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    for (MPI_Comm comm : {MPI_COMM_SELF, node}) {
        const OpenFile keeper(MPI_COMM_WORLD, "apart", creating | MPI_MODE_DELETE_ON_CLOSE);
        std::string expected(2 * size, '.');
        keeper.in_between_syncs([&] { keeper.write(0, rank == 0 ? expected : ""); });
        const OpenFile file(comm, "apart", MPI_MODE_RDWR);
        for (int round = 0; round < 2; ++round) {
            CHECK_EQ(file.read(), expected);
            file.in_between_syncs([&] { file.write(round * size + rank, std::to_string(rank)); });
            for (int writer = 0; writer < size; ++writer)
                expected[round * size + writer] = static_cast<char>('0' + writer);
        }
        CHECK_EQ(file.read(), expected);
    }
    MPI_Comm_free(&node);
}

CASE(atomic_accesses_from_two_hosts_are_never_seen_in_part) {
    constexpr int blocks = 8;
    const OpenFile file(MPI_COMM_WORLD, "atomic", creating | MPI_MODE_DELETE_ON_CLOSE);
    MPI_Datatype spaced = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(MPI_CHAR, 0, 10'000, &spaced);
    MPI_Type_commit(&spaced);
    MPI_File_set_view(file, 0, MPI_CHAR, spaced, "native", MPI_INFO_NULL);
    MPI_Type_free(&spaced);
    MPI_File_set_atomicity(file, 1);
    for (int turn = 0; turn < 10; ++turn) {
        const std::string own(blocks, static_cast<char>('A' + turn * size + rank));
        (turn % 3 == 0 ? MPI_File_write_at_all : MPI_File_write_at)(file, 0, own.data(), blocks, MPI_CHAR,
                                                                    MPI_STATUS_IGNORE);
        const std::string seen = file.read(blocks);
        CHECK_EQ(seen, std::string(blocks, seen[0]));
    }
}

CASE(a_full_server_fails_the_write_itself) {
    const OpenFile file(MPI_COMM_WORLD, "full", creating | MPI_MODE_DELETE_ON_CLOSE);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    constexpr int bytes = 3 << 20;
    only_on(size - 1, [&] {
        CHECK_ERROR(MPI_File_write(file, std::string(bytes, 'x').data(), bytes, MPI_CHAR, MPI_STATUS_IGNORE),
                    MPI_ERR_NO_SPACE, "cannot write 'full'");
    });
}
