// Bad arguments: each gets its class, and a message that names the rank, the call, the argument and its value.
#include <cstdint>
#include <cstdio>

#include "support/cases.hpp"

using namespace test;

namespace {

const MPI_Comm world = MPI_COMM_WORLD;

/// Makes errors return, and checks at the end that the ranks can still talk and that nothing stray was sent.
class Trial {
public:
    ~Trial() {
        int token = rank;
        CHECK_EQ(MPI_Sendrecv_replace(&token, 1, MPI_INT, 1 - rank, 0, MPI_ANY_SOURCE, MPI_ANY_TAG, world,
                                      MPI_STATUS_IGNORE),
                 MPI_SUCCESS);
        CHECK_EQ(token, 1 - rank);
    }

private:
    ErrorsReturn on_world_{MPI_COMM_WORLD};
    ErrorsReturn on_self_{MPI_COMM_SELF};
};

std::string message_for(const std::string& call, const std::string& cause) {
    return "rank " + show(rank) + ": " + call.substr(0, call.find('(')) + ": " + cause;
}

#define REFUSED(call, error_class, cause) CHECK_ERROR(call, error_class, message_for(#call, cause).c_str())

std::string hex(const void* handle) {
    char digits[32];
    std::snprintf(digits, sizeof digits, "%p", handle);
    return digits;
}

/// `use` takes a handle as the argument `name`. `make` and `release` give and free a valid one.
template <class Handle>
void check_bad_handles(const std::string& name, Handle null, int error_class, auto make, auto release, auto use) {
    Handle handle = null;
    make(&handle);
    const Handle stale = handle;
    release(&handle);
    make(&handle);  // Takes the freed one's place.
    context = name;
    CHECK_ERROR(use(null), error_class, (name + " is MPI_").c_str());
    CHECK_ERROR(use(stale), error_class, (name + " is " + hex(stale) + ", but that").c_str());
    CHECK_ERROR(use(nullptr), error_class, (name + " is 0x0, which is no").c_str());
    for (const std::uintptr_t value : {0x5UL, 0xfffUL, 0xdeadbeefUL, ~0UL, reinterpret_cast<std::uintptr_t>(&handle)}) {
        const auto junk = reinterpret_cast<Handle>(value);
        CHECK_ERROR(use(junk), error_class, (name + " is " + hex(junk) + ", which is no").c_str());
    }
    CHECK_EQ(release(&handle), MPI_SUCCESS);
}

void ignore_error(MPI_Comm* /*comm*/, int* /*code*/, ...) {}

// Somewhere for results to go.
int number;
int numbers[4];
MPI_Comm comm;
MPI_Group group;
MPI_Datatype type;
MPI_Request request;
MPI_Status status;

}  // namespace

CASE(null_freed_and_junk_handles) {
    const Trial trial;
    check_bad_handles(
        "comm", MPI_COMM_NULL, MPI_ERR_COMM, [](MPI_Comm* made) { MPI_Comm_dup(world, made); }, MPI_Comm_free,
        [](MPI_Comm bad) { return MPI_Send(&number, 1, MPI_INT, 0, 0, bad); });
    check_bad_handles(
        "datatype", MPI_DATATYPE_NULL, MPI_ERR_TYPE, [](MPI_Datatype* made) { MPI_Type_dup(MPI_INT, made); },
        MPI_Type_free, [](MPI_Datatype bad) { return MPI_Recv(&number, 1, bad, 0, 0, world, &status); });
    check_bad_handles(
        "group", MPI_GROUP_NULL, MPI_ERR_GROUP,
        [](MPI_Group* made) {
            MPI_Comm_group(world, &group);
            MPI_Group_excl(group, 0, nullptr, made);
            MPI_Group_free(&group);
        },
        MPI_Group_free, [](MPI_Group bad) { return MPI_Comm_create(world, bad, &comm); });
    check_bad_handles("info", MPI_INFO_NULL, MPI_ERR_INFO, MPI_Info_create, MPI_Info_free,
                      [](MPI_Info bad) { return MPI_Info_set(bad, "key", "value"); });
    check_bad_handles(
        "op", MPI_OP_NULL, MPI_ERR_OP,
        [](MPI_Op* made) { MPI_Op_create([](void*, void*, int*, MPI_Datatype*) {}, 1, made); }, MPI_Op_free,
        [](MPI_Op bad) { return MPI_Reduce_local(&number, numbers, 1, MPI_INT, bad); });
    check_bad_handles(
        "request", MPI_REQUEST_NULL, MPI_ERR_REQUEST,
        [](MPI_Request* made) { MPI_Recv_init(&number, 1, MPI_INT, 0, 0, world, made); }, MPI_Request_free,
        [](MPI_Request bad) { return MPI_Start(&bad); });
    check_bad_handles(
        "errhandler", MPI_ERRHANDLER_NULL, MPI_ERR_ERRHANDLER,
        [](MPI_Errhandler* made) { MPI_Comm_create_errhandler(ignore_error, made); }, MPI_Errhandler_free,
        [](MPI_Errhandler bad) { return MPI_Comm_set_errhandler(world, bad); });
    check_bad_handles(
        "session", MPI_SESSION_NULL, MPI_ERR_SESSION,
        [](MPI_Session* made) { MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, made); }, MPI_Session_finalize,
        [](MPI_Session bad) { return MPI_Session_finalize(&bad); });
    check_bad_handles(
        "message", MPI_MESSAGE_NULL, MPI_ERR_REQUEST,
        [](MPI_Message* made) {
            MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
            MPI_Mprobe(0, 0, MPI_COMM_SELF, made, &status);
        },
        [](MPI_Message* message) { return MPI_Mrecv(nullptr, 0, MPI_INT, message, &status); },
        [](MPI_Message bad) { return MPI_Mrecv(nullptr, 0, MPI_INT, &bad, &status); });
    REFUSED(MPI_Comm_size(reinterpret_cast<MPI_Comm>(MPI_INT), &number), MPI_ERR_COMM,
            "comm is " + hex(MPI_INT) + ", which is no communicator's handle");
}

CASE(predefined_handles_cannot_be_freed) {
    const Trial trial;
    MPI_Op op = MPI_SUM;
    MPI_Info info = MPI_INFO_ENV;
    REFUSED(MPI_Comm_free(&(comm = world)), MPI_ERR_COMM, "comm is MPI_COMM_WORLD, which is predefined");
    REFUSED(MPI_Type_free(&(type = MPI_INT)), MPI_ERR_TYPE, "datatype is MPI_INT, which is predefined");
    REFUSED(MPI_Op_free(&op), MPI_ERR_OP, "op is MPI_SUM, which is predefined");
    REFUSED(MPI_Info_free(&info), MPI_ERR_INFO, "info is MPI_INFO_ENV");
    REFUSED(MPI_Comm_delete_attr(world, MPI_TAG_UB), MPI_ERR_KEYVAL, "comm_keyval is MPI_TAG_UB");
}

CASE(bad_transfers) {
    const Trial trial;
    const int other = 1 - rank;
    REFUSED(MPI_Send(&number, -3, MPI_INT, other, 0, world), MPI_ERR_COUNT, "count is -3");
    REFUSED(MPI_Send_c(&number, INT64_MAX, MPI_INT, other, 0, world), MPI_ERR_COUNT,
            "count is 9223372036854775807, which makes a buffer whose size overflows");
    REFUSED(MPI_Ssend(&number, 1, MPI_INT, 2, 0, world), MPI_ERR_RANK,
            "dest is 2, but MPI_COMM_WORLD has ranks 0 to 1");
    REFUSED(MPI_Isend(&number, 1, MPI_INT, MPI_ANY_SOURCE, 0, world, &request), MPI_ERR_RANK,
            "dest is -1 (MPI_ANY_SOURCE)");
    REFUSED(MPI_Rsend(&number, 1, MPI_INT, other, -7, world), MPI_ERR_TAG, "tag is -7");
    REFUSED(MPI_Send_init(&number, 1, MPI_INT, other, MPI_ANY_TAG, world, &request), MPI_ERR_TAG,
            "tag is -2 (MPI_ANY_TAG)");
    REFUSED(MPI_Send(nullptr, 1, MPI_INT, other, 0, world), MPI_ERR_BUFFER, "buf is a null pointer");
    REFUSED(MPI_Send(MPI_IN_PLACE, 1, MPI_INT, other, 0, world), MPI_ERR_BUFFER, "buf is MPI_IN_PLACE");
    REFUSED(MPI_Isend(&number, 1, MPI_INT, other, 0, world, nullptr), MPI_ERR_REQUEST, "request is a null pointer");
    REFUSED(MPI_Irecv(&number, 1, MPI_INT, -9, 0, world, &request), MPI_ERR_RANK, "source is -9");
    REFUSED(MPI_Probe(0, -7, world, &status), MPI_ERR_TAG, "tag is -7");
    REFUSED(MPI_Iprobe(0, 0, world, nullptr, &status), MPI_ERR_ARG, "flag is a null pointer");
    REFUSED(MPI_Sendrecv(&number, 1, MPI_INT, other, 0, numbers, -1, MPI_INT, other, 0, world, &status), MPI_ERR_COUNT,
            "recvcount is -1");
    REFUSED(MPI_Isendrecv_replace(&number, 1, MPI_INT, other, -5, other, 0, world, &request), MPI_ERR_TAG,
            "sendtag is -5");
    REFUSED(MPI_Buffer_attach(numbers, -1), MPI_ERR_COUNT, "size is -1");
    REFUSED(MPI_Get_count(MPI_STATUS_IGNORE, MPI_INT, &number), MPI_ERR_ARG, "status is MPI_STATUS_IGNORE");

    MPI_Type_contiguous(1, MPI_INT, &type);
    REFUSED(MPI_Send(&number, 1, type, other, 0, world), MPI_ERR_TYPE, "datatype is not committed");
    REFUSED(MPI_Pack(&number, 1, type, numbers, 16, &(number = 0), world), MPI_ERR_TYPE, "datatype is not committed");
    MPI_Type_free(&type);

    MPI_Send(numbers, 2, MPI_INT, other, 0, world);
    REFUSED(MPI_Recv(&number, 1, MPI_INT, other, 0, world, &status), MPI_ERR_TRUNCATE,
            "the message from rank " + show(other) + " has 8 bytes, but the receive buffer holds only 4");
}

CASE(misused_requests) {
    const Trial trial;
    MPI_Request requests[2];
    MPI_Irecv(&number, 1, MPI_INT, 0, 9, world, &requests[0]);
    MPI_Recv_init(&number, 1, MPI_INT, 0, 9, world, &requests[1]);
    REFUSED(MPI_Start(&requests[0]), MPI_ERR_REQUEST, "request is not a persistent request");
    REFUSED(MPI_Grequest_complete(requests[0]), MPI_ERR_REQUEST, "request is not a generalized request");
    REFUSED(MPI_Cancel(&requests[1]), MPI_ERR_REQUEST, "request is inactive");
    MPI_Start(&requests[1]);
    REFUSED(MPI_Startall(1, &requests[1]), MPI_ERR_REQUEST, "array_of_requests[0] is still active");
    REFUSED(MPI_Waitall(-1, requests, MPI_STATUSES_IGNORE), MPI_ERR_ARG, "count is -1");
    REFUSED(MPI_Waitany(2, nullptr, &number, &status), MPI_ERR_ARG, "array_of_requests is a null pointer");
    MPI_Request with_junk[] = {requests[0], reinterpret_cast<MPI_Request>(0x77)};
    REFUSED(MPI_Waitall(2, with_junk, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST, "array_of_requests[1] is 0x77");
    for (MPI_Request& unwanted : requests) {
        MPI_Cancel(&unwanted);
        CHECK_EQ(MPI_Request_free(&unwanted), MPI_SUCCESS);
    }
}

CASE(bad_datatype_arguments) {
    const Trial trial;
    const int ones[] = {1, 1};
    const int twos[] = {2, 2};
    const int lengths[] = {1, -4};
    const int cyclic[] = {MPI_DISTRIBUTE_CYCLIC};
    const MPI_Aint places[] = {0, 8};
    const MPI_Datatype types[] = {MPI_INT, MPI_DATATYPE_NULL};
    MPI_Aint bytes = 0;
    REFUSED(MPI_Type_vector(1, -2, 1, MPI_INT, &type), MPI_ERR_COUNT, "blocklength is -2");
    REFUSED(MPI_Type_indexed(2, lengths, ones, MPI_INT, &type), MPI_ERR_COUNT, "array_of_blocklengths[1] is -4");
    REFUSED(MPI_Type_create_struct(2, ones, places, types, &type), MPI_ERR_TYPE,
            "array_of_types[1] is MPI_DATATYPE_NULL");
    REFUSED(MPI_Type_create_subarray(2, twos, twos, ones, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG,
            "array_of_starts[0] is 1");
    REFUSED(MPI_Type_create_subarray(2, twos, ones, ones, 99, MPI_INT, &type), MPI_ERR_ARG, "order is 99");
    REFUSED(MPI_Type_create_darray(3, 0, 1, twos, cyclic, ones, twos, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG,
            "size is 3");
    REFUSED(MPI_Type_get_contents(MPI_INT, 0, 0, 0, nullptr, nullptr, nullptr), MPI_ERR_TYPE, "datatype is MPI_INT");
    REFUSED(MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &type), MPI_ERR_ARG, "size is 3");
    REFUSED(MPI_Type_create_f90_real(99, 1, &type), MPI_ERR_ARG, "no Fortran kind has precision p = 99");
    REFUSED(MPI_Pack(ones, 2, MPI_INT, numbers, 7, &(number = 0), world), MPI_ERR_TRUNCATE,
            "the data takes 8 bytes, but outbuf has only 7");
    REFUSED(MPI_Unpack(ones, 8, &(number = 9), numbers, 1, MPI_INT, world), MPI_ERR_ARG, "position is 9");
    REFUSED(MPI_Pack_external_size("native", 1, MPI_INT, &bytes), MPI_ERR_UNSUPPORTED_DATAREP, "datarep is 'native'");
}

CASE(bad_groups_and_communicators) {
    const Trial trial;
    const int twice[] = {1, 1};
    int ranges[][3] = {{0, 1, 0}};
    MPI_Group all;
    MPI_Comm_group(world, &all);
    REFUSED(MPI_Group_incl(all, 2, twice, &group), MPI_ERR_RANK, "ranks[1] names rank 1 a second time");
    REFUSED(MPI_Group_excl(MPI_GROUP_EMPTY, 1, twice, &group), MPI_ERR_RANK, "ranks[0] is 1");
    REFUSED(MPI_Group_range_incl(all, 1, ranges, &group), MPI_ERR_ARG, "ranges[0] goes from 0 to 1");
    REFUSED(MPI_Comm_create(MPI_COMM_SELF, all, &comm), MPI_ERR_GROUP,
            "group has 1 processes that are not in MPI_COMM_SELF");
    REFUSED(MPI_Comm_create_group(world, all, -4, &comm), MPI_ERR_TAG, "tag is -4");
    REFUSED(MPI_Comm_split(world, -4, 0, &comm), MPI_ERR_ARG, "color is -4");
    REFUSED(MPI_Comm_split_type(world, 12345, 0, MPI_INFO_NULL, &comm), MPI_ERR_ARG, "split_type is 12345");
    REFUSED(MPI_Comm_remote_size(world, &number), MPI_ERR_COMM, "comm is an intracommunicator");
    REFUSED(MPI_Comm_dup(world, nullptr), MPI_ERR_ARG, "newcomm is a null pointer");
    MPI_Group_free(&all);

    int key = 0;
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &key, nullptr);
    REFUSED(MPI_Comm_set_attr(world, key, nullptr), MPI_ERR_KEYVAL, "comm_keyval was made for a datatype");
    MPI_Type_free_keyval(&key);
}

CASE(bad_info_and_memory) {
    const Trial trial;
    const std::string too_long(2000, 'x');
    char key[MPI_MAX_INFO_KEY];
    void* memory = nullptr;
    MPI_Info info;
    MPI_Session session;
    MPI_Info_create(&info);
    REFUSED(MPI_Info_set(info, too_long.c_str(), ""), MPI_ERR_INFO_KEY, "key has 2000 characters");
    REFUSED(MPI_Info_set(info, "key", too_long.c_str()), MPI_ERR_INFO_VALUE, "value has 2000 characters");
    REFUSED(MPI_Info_delete(info, "{key}"), MPI_ERR_INFO_NOKEY, "key is '{key}'");
    REFUSED(MPI_Info_get_nthkey(info, 0, key), MPI_ERR_ARG, "n is 0, but info has 0 keys");
    MPI_Info_set(info, "thread_level", "many");
    REFUSED(MPI_Session_init(info, MPI_ERRORS_RETURN, &session), MPI_ERR_INFO_VALUE, "info has thread_level 'many'");
    MPI_Info_free(&info);
    REFUSED(MPI_Alloc_mem(-1, MPI_INFO_NULL, &memory), MPI_ERR_SIZE, "size is -1");
    REFUSED(MPI_Free_mem(numbers), MPI_ERR_BASE, "base is " + hex(numbers));
    REFUSED(MPI_Init(nullptr, nullptr), MPI_ERR_OTHER, "MPI has been initialized already");
}
