// No rank leaves a collective call on a file before every rank has entered it.
#include "forms.hpp"
#include "scratch.hpp"
#include "support/latecomer.hpp"

using namespace test;

CASE(every_collective_call_waits_for_a_late_rank) {
    for (const int late : {0, size - 1}) {
        ScratchFile scratch;
        const auto check = [&](const std::string& name, auto call) {
            context = name;
            check_waits_for(late, name.c_str(), [&] { CHECK_EQ(call(), MPI_SUCCESS); });
        };
        MPI_File& file = scratch.handle;
        check("open", [&] {
            return MPI_File_open(MPI_COMM_WORLD, scratch.path.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                                 &file);
        });
        check("set_info", [&] { return MPI_File_set_info(file, make_info({})); });
        check("set_view", [&] { return MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL); });
        check("set_size", [&] { return MPI_File_set_size(file, 0); });
        check("preallocate", [&] { return MPI_File_preallocate(file, 0); });
        check("set_atomicity", [&] { return MPI_File_set_atomicity(file, 0); });
        check("sync", [&] { return MPI_File_sync(file); });
        check("seek_shared", [&] { return MPI_File_seek_shared(file, 0, MPI_SEEK_SET); });
        for (const Form& form : forms()) {
            if (!form.collective()) continue;
            check(form.name, [&] { return form.run({file, 0, nullptr, 0, MPI_CHAR, MPI_STATUS_IGNORE}); });
        }
        check("close", [&] { return MPI_File_close(&file); });
    }
}
