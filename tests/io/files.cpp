// Opening, closing and sizing files; their hints and error handlers; and calls that are refused.
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "scratch.hpp"

using namespace test;

namespace {

constexpr int creating = MPI_MODE_CREATE | MPI_MODE_RDWR;

int try_to_open(const std::string& path, int amode) {
    MPI_File file = MPI_FILE_NULL;
    const int code = MPI_File_open(MPI_COMM_WORLD, path.c_str(), amode, MPI_INFO_NULL, &file);
    CHECK_EQ(file != MPI_FILE_NULL, code == MPI_SUCCESS);
    if (code == MPI_SUCCESS) MPI_File_close(&file);
    return code;
}

std::string hint(MPI_File file, const char* key) {
    Info info(MPI_INFO_NULL);
    MPI_File_get_info(file, &info.handle);
    std::array<char, 1024> value{};
    int length = value.size();
    int found = 0;
    MPI_Info_get_string(info, key, &length, value.data(), &found);
    return found != 0 ? value.data() : "(none)";
}

MPI_Offset size_of(MPI_File file) {
    MPI_Offset bytes = 0;
    MPI_File_get_size(file, &bytes);
    return bytes;
}

struct Raised {
    MPI_File file;
    int error_class;
    bool operator==(const Raised&) const = default;
};
std::vector<Raised> raised;

void note_error(MPI_File* file, int* code, ...) {
    raised.push_back({*file, 0});
    MPI_Error_class(*code, &raised.back().error_class);
}

}  // namespace

CASE(a_file_remembers_how_it_was_opened) {
    ScratchFile scratch;
    constexpr int amode = creating | MPI_MODE_EXCL | MPI_MODE_UNIQUE_OPEN | MPI_MODE_DELETE_ON_CLOSE | MPI_MODE_APPEND;
    MPI_File file = scratch.open(amode);
    int value = 0;
    MPI_File_get_amode(file, &value);
    CHECK_EQ(value, amode);
    Owned<MPI_Group, MPI_Group_free> own(MPI_GROUP_NULL), world(MPI_GROUP_NULL);
    MPI_File_get_group(file, &own.handle);
    MPI_Comm_group(MPI_COMM_WORLD, &world.handle);
    MPI_Group_compare(own, world, &value);
    CHECK_EQ(value, MPI_IDENT);
    CHECK(MPI_File_fromint(MPI_File_toint(file)) == file);
    CHECK(MPI_File_fromint(MPI_File_toint(MPI_FILE_NULL)) == MPI_FILE_NULL);
    CHECK(scratch.exists());
    scratch.close();
    CHECK(!scratch.exists());
}

CASE(deleting_on_close_survives_a_change_of_folder) {
    const ScratchFile scratch;
    const std::filesystem::path before = std::filesystem::current_path();
    std::filesystem::current_path(scratch.folder);
    MPI_File file = MPI_FILE_NULL;
    CHECK_EQ(MPI_File_open(MPI_COMM_WORLD, "data", creating | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file), 0);
    std::filesystem::current_path(before);
    CHECK_EQ(MPI_File_close(&file), MPI_SUCCESS);
    CHECK(!scratch.exists());
}

CASE(only_the_prefixes_of_file_systems_are_dropped) {
    const ScratchFile scratch;
    for (const std::string prefix : {"ufs:", "NFS:", "lustre:"}) {
        CHECK_EQ(try_to_open(prefix + scratch.path, creating), MPI_SUCCESS);
        CHECK(scratch.exists());
        if (rank == 0) CHECK_EQ(MPI_File_delete((prefix + scratch.path).c_str(), MPI_INFO_NULL), MPI_SUCCESS);
    }
    const std::string timed = scratch.path + "-12:30";
    CHECK_EQ(try_to_open(timed, creating), MPI_SUCCESS);
    if (rank == 0) CHECK(std::filesystem::remove(timed));
    MPI_Barrier(MPI_COMM_WORLD);
}

CASE(bad_modes_and_names_are_refused) {
    const ScratchFile scratch;
    CHECK_ERROR(try_to_open(scratch.path, MPI_MODE_CREATE), MPI_ERR_AMODE, "exactly one");
    CHECK_ERROR(try_to_open(scratch.path, creating | MPI_MODE_WRONLY), MPI_ERR_AMODE, "exactly one");
    CHECK_ERROR(try_to_open(scratch.path, MPI_MODE_RDONLY | MPI_MODE_CREATE), MPI_ERR_AMODE, "rules out");
    CHECK_ERROR(try_to_open(scratch.path, creating | MPI_MODE_SEQUENTIAL), MPI_ERR_AMODE, "MPI_MODE_SEQUENTIAL");
    CHECK_ERROR(try_to_open(scratch.path, creating | 1 << 20), MPI_ERR_AMODE, "0x100000");
    if (size > 1)
        CHECK_ERROR(try_to_open(scratch.path, rank == 1 ? MPI_MODE_RDWR : creating), MPI_ERR_NOT_SAME, "amode");
    CHECK(!scratch.exists());
    CHECK_ERROR(try_to_open(scratch.folder, MPI_MODE_RDONLY), MPI_ERR_BAD_FILE, "directory");
    if (rank == 0) CHECK_EQ(mkfifo(scratch.path.c_str(), 0600), 0);
    CHECK_ERROR(try_to_open(scratch.path, MPI_MODE_RDONLY), MPI_ERR_BAD_FILE, "pipe");
    if (rank == 0) unlink(scratch.path.c_str());
    CHECK_ERROR(try_to_open(scratch.path + std::string(260, 'x'), creating), MPI_ERR_BAD_FILE, "too long");
    MPI_File file = MPI_FILE_NULL;
    CHECK_ERROR(MPI_File_open(MPI_COMM_WORLD, nullptr, creating, MPI_INFO_NULL, &file), MPI_ERR_ARG, "filename");
    scratch.fill("kept");
    CHECK_ERROR(try_to_open(scratch.path, creating | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS, "data");
    CHECK_EQ(try_to_open(scratch.path, creating), MPI_SUCCESS);
    CHECK_EQ(scratch.content(), "kept");
}

CASE(an_access_that_is_refused_leaves_the_pointer) {
    ScratchFile scratch;
    MPI_File file = scratch.open();
    scratch.errors_return();
    constexpr MPI_Offset near_the_limit = (MPI_Offset{1} << 62) - 2;
    MPI_File_seek(file, near_the_limit, MPI_SEEK_SET);
    CHECK(MPI_File_write(file, "1234", 4, MPI_CHAR, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    MPI_Offset position = 0;
    MPI_File_get_position(file, &position);
    CHECK_EQ(position, near_the_limit);
}

CASE(an_ordered_access_that_ends_past_the_limit_fails_on_every_rank) {
    ScratchFile scratch;
    MPI_File file = scratch.open();
    scratch.errors_return();
    MPI_File_seek_shared(file, (MPI_Offset{1} << 62) - 4 * size + 2, MPI_SEEK_SET);
    CHECK_ERROR(MPI_File_write_ordered(file, "1234", 4, MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_ARG, "2^62");
}

CASE(sizes_are_set_and_reserved) {
    ScratchFile scratch;
    scratch.fill("abcdef");
    MPI_File file = scratch.open(MPI_MODE_WRONLY);
    MPI_File_set_size(file, 4);
    CHECK_EQ(size_of(file), 4);
    for (const int bytes : {0, 2, 6, 5}) MPI_File_preallocate(file, bytes);
    CHECK_EQ(scratch.content(), std::string("abcd\0\0", 6));
    scratch.errors_return();
    CHECK_ERROR(MPI_File_set_size(file, -1), MPI_ERR_ARG, "size is -1");
    if (size > 1) CHECK_ERROR(MPI_File_set_size(file, rank), MPI_ERR_NOT_SAME, "size");
    CHECK_EQ(size_of(file), 6);
}

CASE(hints_are_rank_0s_and_are_reported) {
    ScratchFile scratch;
    MPI_File file = scratch.open(creating, {{"cb_buffer_size", std::to_string(4096 << rank)},
                                            {"cb_nodes", "1000"},
                                            {"file_perm", "0600"},
                                            {"striping_unit", " 512 "},
                                            {"unheard_of", "1"}});
    CHECK_EQ(hint(file, "cb_buffer_size"), "4096");
    CHECK_EQ(hint(file, "cb_nodes"), std::to_string(size));
    CHECK_EQ(hint(file, "cb_block_size"), "512");
    CHECK_EQ(hint(file, "filename"), scratch.path);
    CHECK_EQ(hint(file, "unheard_of"), "(none)");
    struct stat facts{};
    stat(scratch.path.c_str(), &facts);
    CHECK_EQ(facts.st_mode & 0777, 0600U);

    MPI_File_set_info(file, make_info({{"collective_buffering", "False"}, {"cb_buffer_size", "4M"}}));
    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", make_info({{"romio_cb_write", "enable"}}));
    CHECK_EQ(hint(file, "collective_buffering"), "false");
    CHECK_EQ(hint(file, "romio_cb_write"), "enable");
    CHECK_EQ(hint(file, "cb_buffer_size"), "4096");
}

CASE(the_null_file_holds_the_default_error_handler) {
    ScratchFile scratch;
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_File_get_errhandler(MPI_FILE_NULL, &handler);
    CHECK(handler == MPI_ERRORS_RETURN);
    MPI_File_create_errhandler(note_error, &handler);
    MPI_File_set_errhandler(MPI_FILE_NULL, handler);
    {
        const ErrorsReturn errors_return;
        CHECK_ERROR(MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler), MPI_ERR_ERRHANDLER, "file");
    }
    MPI_Errhandler_free(&handler);

    try_to_open(scratch.path, MPI_MODE_RDONLY);
    MPI_File_delete(scratch.path.c_str(), MPI_INFO_NULL);
    CHECK_ERROR(MPI_File_sync(MPI_FILE_NULL), MPI_ERR_FILE, "MPI_FILE_NULL");
    MPI_File_open(MPI_COMM_WORLD, scratch.path.c_str(), creating, MPI_INFO_NULL, &scratch.handle);
    MPI_File file = scratch.handle;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    MPI_File_seek(file, -1, MPI_SEEK_SET);
    CHECK_EQ(MPI_File_call_errhandler(file, MPI_ERR_QUOTA), MPI_SUCCESS);
    scratch.close();
    CHECK_ERROR(MPI_File_sync(file), MPI_ERR_FILE, "fh");
    CHECK(raised == std::vector<Raised>({{MPI_FILE_NULL, MPI_ERR_NO_SUCH_FILE},
                                         {MPI_FILE_NULL, MPI_ERR_NO_SUCH_FILE},
                                         {MPI_FILE_NULL, MPI_ERR_FILE},
                                         {file, MPI_ERR_ARG},
                                         {file, MPI_ERR_QUOTA}}));
}

CASE(accesses_that_the_mode_or_the_view_forbids_are_refused) {
    ScratchFile scratch;
    scratch.fill("kept");
    int value = 0;
    MPI_File file = scratch.open(MPI_MODE_RDONLY);
    scratch.errors_return();
    CHECK_ERROR(MPI_File_write_all(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_READ_ONLY, "MPI_MODE_RDONLY");
    CHECK_ERROR(MPI_File_set_size(file, 0), MPI_ERR_READ_ONLY, "MPI_MODE_RDONLY");
    scratch.close();

    file = scratch.open(MPI_MODE_WRONLY);
    scratch.errors_return();
    const auto write_at = [&](MPI_Offset offset, const void* buffer, int count, MPI_Datatype type) {
        return MPI_File_write_at(file, offset, buffer, count, type, MPI_STATUS_IGNORE);
    };
    CHECK_ERROR(MPI_File_read(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ACCESS, "MPI_MODE_WRONLY");
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    CHECK_ERROR(write_at(-1, &value, 1, MPI_INT), MPI_ERR_ARG, "offset is -1");
    CHECK_ERROR(write_at(INT64_MAX / 2, &value, 1, MPI_INT), MPI_ERR_ARG, "beyond 2^62");
    CHECK_ERROR(write_at(0, &value, -1, MPI_INT), MPI_ERR_COUNT, "count is -1");
    CHECK_ERROR(write_at(0, nullptr, 1, MPI_INT), MPI_ERR_BUFFER, "buf");
    CHECK_ERROR(write_at(0, &value, 3, MPI_CHAR), MPI_ERR_IO, "no whole number");
    CHECK_ERROR(MPI_File_seek(file, 0, 12345), MPI_ERR_ARG, "whence");

    CHECK_ERROR(MPI_File_write_all_end(file, &value, MPI_STATUS_IGNORE), MPI_ERR_IO, "no split collective write");
    MPI_File_write_all_begin(file, &value, 0, MPI_INT);
    CHECK_ERROR(MPI_File_write_all_begin(file, &value, 1, MPI_INT), MPI_ERR_IO, "already");
    CHECK_ERROR(MPI_File_read_all_end(file, &value, MPI_STATUS_IGNORE), MPI_ERR_IO, "no split collective read");
    CHECK_EQ(MPI_File_write_all_end(file, &value, MPI_STATUS_IGNORE), MPI_SUCCESS);
    CHECK_EQ(scratch.content(), "kept");
}
