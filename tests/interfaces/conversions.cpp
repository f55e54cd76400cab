// What is particular to a vendor's interface. This is compiled with each vendor's own header.
#include <dlfcn.h>

#include <array>
#include <climits>
#include <cstring>
#include <utility>

#include "support/cases.hpp"

namespace {

/// For functions that one vendor's header or the other's does not declare.
template <class... Arguments>
int call(const char* name, Arguments... arguments) {
    void* function = dlsym(RTLD_DEFAULT, name);
    test::context = name;
    CHECK(function != nullptr);
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

template <class Handle>
Handle handle_of(std::uintptr_t bits) {
    Handle handle{};
    std::memcpy(&handle, &bits, sizeof(Handle));
    return handle;
}

struct StrayErrorsReturn {
    test::ErrorsReturn world;
    test::ErrorsReturn self{MPI_COMM_SELF};
};

}  // namespace

CASE(the_library_is_ours_and_is_not_the_standard_abi) {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
    int length = 0;
    MPI_Get_library_version(version.data(), &length);
    CHECK(std::string(version.data()).starts_with("Chorus "));
    int major = 0;
    int minor = 0;
    MPI_Abi_get_version(&major, &minor);
    CHECK(major == -1 && minor == -1);
}

CASE(handles_and_statuses_go_to_fortran_and_back) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (const MPI_Comm one : {comm, MPI_COMM_WORLD, MPI_COMM_NULL}) CHECK(MPI_Comm_f2c(MPI_Comm_c2f(one)) == one);
    CHECK_EQ(call("MPI_Comm_c2f", comm), MPI_Comm_c2f(comm));
    CHECK(MPI_Type_f2c(MPI_Type_c2f(MPI_DOUBLE_INT)) == MPI_DOUBLE_INT);
    CHECK(MPI_File_f2c(MPI_File_c2f(MPI_FILE_NULL)) == MPI_FILE_NULL);
    MPI_Comm_free(&comm);

    MPI_Status status{};
    MPI_Recv(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &status);
    const MPI_Count huge = (MPI_Count{5} << 32) + 0x80000001;
    MPI_Status_set_cancelled(&status, 1);
    MPI_Status_set_elements_x(&status, MPI_BYTE, huge);
    std::array<MPI_Fint, MPI_F_STATUS_SIZE> fortran{};
    MPI_Status_c2f(&status, fortran.data());
    CHECK(fortran[MPI_F_SOURCE] == MPI_PROC_NULL && fortran[MPI_F_TAG] == MPI_ANY_TAG);
    MPI_Status back{};
    MPI_Status_f2c(fortran.data(), &back);
    MPI_Count count = 0;
    int cancelled = 0;
    MPI_Get_elements_x(&back, MPI_BYTE, &count);
    MPI_Test_cancelled(&back, &cancelled);
    CHECK(count == huge && cancelled == 1);
}

CASE(values_that_mean_something_only_in_another_interface_are_refused) {
    const StrayErrorsReturn errors;
    int value = 0;
    for (const int rank : {-3, -4}) {
        CHECK_ERROR(MPI_Recv(&value, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPI_ERR_RANK,
                    ("source is " + std::to_string(rank)).c_str());
    }
    CHECK_ERROR(MPI_Recv(&value, 1, MPI_INT, 0, -2, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPI_ERR_TAG, "tag is -2");
    MPI_Datatype type = MPI_DATATYPE_NULL;
    CHECK_ERROR(MPI_Type_match_size(192, 4, &type), MPI_ERR_ARG, "typeclass is 192");
    for (const std::uintptr_t junk : {0x0, 0x100, 0x209, 0x4c000505, 0x7fff0000}) {
        CHECK_ERROR(MPI_Type_size(handle_of<MPI_Datatype>(junk), &value), MPI_ERR_TYPE, "no datatype's handle");
        CHECK_ERROR(MPI_Comm_size(handle_of<MPI_Comm>(junk), &value), MPI_ERR_COMM, "no communicator's handle");
    }
}

CASE(a_refused_rank_in_an_array_is_given_its_own_value_and_name) {
    const StrayErrorsReturn errors;
    MPI_Group self = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_SELF, &self);
    const int one = 1;
    for (const auto& [rank, name] :
         {std::pair<int, const char*>{MPI_ANY_SOURCE, "MPI_ANY_SOURCE"}, {MPI_ROOT, "MPI_ROOT"}}) {
        const std::string words = "is " + std::to_string(rank) + " (" + name + ")";
        MPI_Group group = MPI_GROUP_NULL;
        MPI_Comm comm = MPI_COMM_NULL;
        int translated = 0;
        CHECK_ERROR(MPI_Group_incl(self, 1, &rank, &group), MPI_ERR_RANK, words.c_str());
        CHECK_ERROR(MPI_Group_translate_ranks(self, 1, &rank, self, &translated), MPI_ERR_RANK, words.c_str());
        CHECK_ERROR(MPI_Graph_create(MPI_COMM_SELF, 1, &one, &rank, 0, &comm), MPI_ERR_RANK, words.c_str());
    }
    MPI_Group_free(&self);
}

CASE(a_callbacks_code_comes_back_as_it_was) {
    const StrayErrorsReturn errors;
    static int code = 0;
    int key = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, [](MPI_Comm, int, void*, void*) { return code; }, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
    for (const int returned :
         {MPI_ERR_OTHER, MPI_ERR_RMA_RANGE, MPI_T_ERR_MEMORY, MPI_ERR_LASTCODE, -1, 999, 20000, INT_MAX}) {
        code = returned;
        CHECK_EQ(MPI_Comm_delete_attr(MPI_COMM_SELF, key), returned);
    }
    code = MPI_SUCCESS;
    MPI_Comm_delete_attr(MPI_COMM_SELF, key);
    MPI_Comm_free_keyval(&key);
}

CASE(an_older_code_does_not_pass_for_a_newer_error) {
    const StrayErrorsReturn errors;
    const int older = MPI_Send(nullptr, 0, MPI_INT, 1001, 0, MPI_COMM_WORLD);
    [[maybe_unused]] const int newer = MPI_Send(nullptr, 0, MPI_INT, 1002, 0, MPI_COMM_WORLD);
#ifdef OPEN_MPI
    CHECK_EQ(older, newer);
    CHECK_ERROR(older, MPI_ERR_RANK, "(the newest error of this class)");
#else
    CHECK_ERROR(older, MPI_ERR_RANK, "dest is 1001");
#endif
}

CASE(the_predefined_copy_callback_can_be_called) {
    int value = 0;
    void* copy = nullptr;
    int flag = 0;
    CHECK_EQ(MPI_COMM_DUP_FN(MPI_COMM_WORLD, 0, nullptr, &value, &copy, &flag), MPI_SUCCESS);
    CHECK(copy == &value && flag == 1);
}

CASE(removed_functions_work) {
    const int length = 2;
    const MPI_Aint displacement = 8;
    const MPI_Datatype part = MPI_INT;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    call("MPI_Type_struct", 1, &length, &displacement, &part, &type);
    std::array<MPI_Aint, 4> found{};
    call("MPI_Type_lb", type, &found[0]);
    call("MPI_Type_ub", type, &found[1]);
    call("PMPI_Type_extent", type, &found[2]);
    call("MPI_Address", &length, &found[3]);
    CHECK(found == (std::array<MPI_Aint, 4>{8, 16, 8, reinterpret_cast<MPI_Aint>(&length)}));
    MPI_Type_free(&type);
}

CASE(what_we_lack_is_named) {
    const StrayErrorsReturn errors;
#ifdef OPEN_MPI
    CHECK_ERROR(call("MPI_Session_set_info"), MPI_ERR_UNSUPPORTED_OPERATION, "MPI_Session_set_info");
    int size = 0;
    CHECK_ERROR(MPI_Type_size(MPI_2COMPLEX, &size), MPI_ERR_TYPE, "datatype is MPI_2COMPLEX, which");
    CHECK_EQ(MPI_Type_size(MPI_DATATYPE_NULL, &size), MPI_ERR_TYPE);  // Its programs take a code for a class.
#else
    CHECK_ERROR(call("MPIX_Stream_progress"), MPI_ERR_UNSUPPORTED_OPERATION, "MPIX_Stream_progress");
#endif
}

CASE(short_floats_have_the_vendors_handles) {
#ifdef OPEN_MPI
    const auto binary16 = static_cast<MPI_Datatype>(dlsym(RTLD_DEFAULT, "ompi_mpi_short_float"));
    const auto bfloat16 = static_cast<MPI_Datatype>(dlsym(RTLD_DEFAULT, "ompi_mpi_bfloat16_t"));
#else
    const MPI_Datatype binary16 = MPIX_C_FLOAT16, bfloat16 = 0x4c00024c;  // MPICH 4 lacks the second.
#endif
    // These bits are 2 in both types, but 4 differs.
    for (const auto& [type, four] : {std::pair(binary16, 0x4400), std::pair(bfloat16, 0x4080)}) {
        const std::uint16_t two = 0x4000;
        std::uint16_t sum = two;
        MPI_Reduce_local(&two, &sum, 1, type, MPI_SUM);
        CHECK_EQ(sum, four);
    }
}
