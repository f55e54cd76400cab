! Each kind of argument that is not the same in Fortran as in C.
#include "binding.inc"
subroutine test_arguments()
    use support
    implicit none
    call statuses_and_indices()
    call many_requests()
    call sentinels()
    call strings()
    call logicals_and_weights()
    call arrays_of_datatypes()
    call memory_and_windows()
    call files()
#ifndef OPENMPI
    call gpu_queries()
#endif
#ifndef VENDOR
    call sessions_and_partitions()
#endif
#if !(defined(MPICH) && defined(F77))
    call sizes()
#endif

contains

#ifndef OPENMPI
    subroutine gpu_queries()
#ifdef VENDOR
        integer, parameter :: MPIX_GPU_SUPPORT_CUDA = 0, MPIX_GPU_SUPPORT_HIP = 2
#endif
        integer :: answers(3)
        logical :: cuda, hip
        answers = -1
        hip = .true.
        call MPIX_Query_cuda_support(answers(1))
        call MPIX_Query_hip_support(answers(2))
        call MPIX_Query_ze_support(answers(3))
        call MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, cuda, ierror)
        call MPIX_GPU_query_support(MPIX_GPU_SUPPORT_HIP, hip, ierror)
        CHECK(all(answers == [merge(1, 0, cuda), 0, 0]) .and. .not. hip)
    end subroutine
#endif

    subroutine statuses_and_indices()
        HANDLE(MPI_Request) :: requests(3)
        STATUS(status)
        STATUSES(statuses, 3)
        integer, asynchronous :: got(2)
        integer :: index, count, indices(3)
        logical :: done
        requests = MPI_REQUEST_NULL
        call MPI_Irecv(got, 2, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, requests(2), ierror)
        call MPI_Send([rank], 1, MPI_INTEGER, right, 7, MPI_COMM_WORLD, ierror)
        call MPI_Waitany(3, requests, index, status, ierror)
        call MPI_Get_count(status, MPI_INTEGER, count, ierror)
        CHECK(index == 2 .and. requests(2) == MPI_REQUEST_NULL .and. count == 1 .and. got(1) == left)
        CHECK(FIELD(status, MPI_SOURCE) == left .and. FIELD(status, MPI_TAG) == 7)

        call MPI_Testany(3, requests, index, done, status, ierror)
        CHECK(index == MPI_UNDEFINED .and. done)
        call MPI_Waitsome(3, requests, count, indices, statuses, ierror)
        CHECK(count == MPI_UNDEFINED)

        call MPI_Irecv(got, 0, MPI_INTEGER, MPI_PROC_NULL, 1, MPI_COMM_WORLD, requests(1), ierror)
        call MPI_Irecv(got, 2, MPI_INTEGER, 0, 9, MPI_COMM_SELF, requests(3), ierror)
        call MPI_Ssend([1, 2], 2, MPI_INTEGER, 0, 9, MPI_COMM_SELF, ierror)
        call MPI_Waitsome(3, requests, count, indices, statuses, ierror)
        CHECK(count == 2 .and. all(indices(1:2) == [1, 3]))
        CHECK(FIELD_AT(statuses, 1, MPI_SOURCE) == MPI_PROC_NULL .and. FIELD_AT(statuses, 2, MPI_TAG) == 9)
        call MPI_Barrier(MPI_COMM_WORLD, ierror)
    end subroutine

    subroutine many_requests()
        integer, parameter :: n = 100
        HANDLE(MPI_Request) :: requests(2 * n)
        integer, asynchronous :: sent(n), got(n)
        integer :: i
        do i = 1, n
            sent(i) = i
            call MPI_Irecv(got(i), 1, MPI_INTEGER, left, i, MPI_COMM_WORLD, requests(i), ierror)
            call MPI_Isend(sent(i), 1, MPI_INTEGER, right, i, MPI_COMM_WORLD, requests(n + i), ierror)
        end do
        call MPI_Waitall(2 * n, requests, MPI_STATUSES_IGNORE, ierror)
        CHECK(all(got == sent) .and. all(requests == MPI_REQUEST_NULL))
        CHECK(FIELD_AT(MPI_STATUSES_IGNORE, 1, MPI_TAG) == 0)
    end subroutine

    subroutine sentinels()
        integer, volatile :: value
        integer(aint) :: address(1)
        HANDLE(MPI_Datatype) :: absolute
        value = rank + 1
        call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
        CHECK(value == ranks * (ranks + 1) / 2)

        call MPI_Get_address(value, address(1), ierror)
        call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, absolute, ierror)
        call MPI_Type_commit(absolute, ierror)
        call MPI_Sendrecv(rank, 1, MPI_INTEGER, right, 5, MPI_BOTTOM, 1, absolute, left, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierror)
        CHECK(value == left .and. FIELD(MPI_STATUS_IGNORE, MPI_TAG) == 0)
        call MPI_Type_free(absolute, ierror)
        CHECK(absolute == MPI_DATATYPE_NULL)
#ifndef VENDOR
        call MPI_F_sync_reg(value)
        CHECK(MPI_Aint_diff(MPI_Aint_add(address(1), 8_aint), address(1)) == 8)
        block
#ifdef F08
            type(c_ptr) :: detached
#else
            integer :: detached
#endif
            integer :: size
            call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0, ierror)
            call MPI_Bsend(rank, 1, MPI_INTEGER, 0, 5, MPI_COMM_SELF, ierror)
            call MPI_Recv(value, 1, MPI_INTEGER, 0, 5, MPI_COMM_SELF, MPI_STATUS_IGNORE, ierror)
            call MPI_Buffer_detach(detached, size, ierror)
            CHECK(value == rank)
#ifdef F08
            CHECK(transfer(detached, address(1)) == transfer(c_loc(MPI_BUFFER_AUTOMATIC), address(1)))
#endif
        end block
#endif
    end subroutine

    subroutine strings()
        HANDLE(MPI_Info) :: info
        character(len=MPI_MAX_OBJECT_NAME) :: name
        character(len=12) :: value
        integer :: length
        logical :: found
        call MPI_Comm_set_name(MPI_COMM_SELF, ' my own   ', ierror)
        name = repeat('x', len(name))
        call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
        CHECK(name == ' my own' .and. length == 7)
#if !(defined(MPICH) && defined(F08))
        ! MPICH 4's mpi_f08 has C's limits, which count the terminator.
        call MPI_Comm_set_name(MPI_COMM_SELF, repeat('y', len(name)), ierror)
        call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
        CHECK(name == repeat('y', len(name)))
#endif

        call MPI_Info_create(info, ierror)
        call MPI_Info_set(info, '  colour ', '  deep red  ', ierror)
        call MPI_Info_get_nthkey(info, 0, value, ierror)
        CHECK(value == 'colour')
        call MPI_Info_get(info, 'colour', len(value), value, found, ierror)
        CHECK(found .and. value == 'deep red')
        call MPI_Info_get(info, 'shape', len(value), value, found, ierror)
        CHECK(.not. found .and. value == 'deep red')
#ifndef VENDOR
        length = 0
        call MPI_Info_get_string(info, 'colour', length, value(1:1), found, ierror)
        CHECK(length == 8 .and. value == 'deep red')
        length = 6
        call MPI_Info_get_string(info, 'colour', length, value, found, ierror)
        CHECK(length == 8 .and. value == 'deep r')
#endif
        call MPI_Info_free(info, ierror)
    end subroutine

    subroutine logicals_and_weights()
        HANDLE(MPI_Comm) :: comm
        integer :: dims(2), coords(2), sources, destinations
        logical :: periods(2), weighted
        call MPI_Cart_create(MPI_COMM_WORLD, 2, [ranks, 1], [.false., .true.], .false., comm, ierror)
        call MPI_Cart_get(comm, 2, dims, periods, coords, ierror)
        CHECK(all(periods .eqv. [.false., .true.]))
        call MPI_Comm_free(comm, ierror)

        call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [left], MPI_UNWEIGHTED, 1, [right], MPI_UNWEIGHTED, MPI_INFO_NULL, .false., comm, ierror)
        call MPI_Dist_graph_neighbors_count(comm, sources, destinations, weighted, ierror)
        CHECK(.not. weighted)
        call MPI_Comm_free(comm, ierror)
        call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 0, dims, MPI_WEIGHTS_EMPTY, 0, dims, MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, .false., comm, ierror)
        call MPI_Dist_graph_neighbors_count(comm, sources, destinations, weighted, ierror)
        CHECK(weighted)
        call MPI_Comm_free(comm, ierror)
    end subroutine

    subroutine arrays_of_datatypes()
        HANDLE(MPI_Datatype) :: types(ranks), pair, parts(2)
        HANDLE(MPI_Comm) :: ring
        HANDLE(MPI_Request) :: request
        integer, asynchronous :: values(ranks), ones(ranks), offsets(ranks), sides(2)
        integer :: i, integers(3)
        integer(aint) :: addresses(2)
        types = MPI_INTEGER
        ones = 1
        offsets = [(4 * i, i = 0, ranks - 1)]
        values = rank
        call MPI_Ialltoallw(MPI_IN_PLACE, ones, offsets, types, values, ones, offsets, types, MPI_COMM_WORLD, request, ierror)
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
        CHECK(all(values == offsets / 4))

        parts = MPI_INTEGER
        addresses = [0, 4]
        call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.true.], .false., ring, ierror)
        call MPI_Neighbor_alltoallw([rank, rank], [1, 1], addresses, parts, sides, [1, 1], addresses, parts, ring, ierror)
        CHECK(all(sides == [left, right]))
        call MPI_Comm_free(ring, ierror)

        call MPI_Type_create_struct(2, [1, 1], addresses, [MPI_REAL, MPI_LOGICAL], pair, ierror)
        call MPI_Type_get_contents(pair, 3, 2, 2, integers, addresses, parts, ierror)
        CHECK(parts(1) == MPI_REAL .and. parts(2) == MPI_LOGICAL)
        call MPI_Type_free(pair, ierror)
    end subroutine

    subroutine memory_and_windows()
        HANDLE(MPI_Win) :: win
        type(c_ptr) :: memory
        integer, pointer, asynchronous :: cells(:)
        integer(aint) :: value
        logical :: found
#if defined(MPICH) && defined(F90)
        ! MPICH 4's module takes only an integer.
        call MPI_Win_allocate(8_aint, 4, MPI_INFO_NULL, MPI_COMM_WORLD, value, win, ierror)
        memory = transfer(value, memory)
#else
        call MPI_Win_allocate(8_aint, 4, MPI_INFO_NULL, MPI_COMM_WORLD, memory, win, ierror)
#endif
        call c_f_pointer(memory, cells, [2])
        call MPI_Win_fence(MPI_MODE_NOPRECEDE, win, ierror)
        call MPI_Put(rank, 1, MPI_INTEGER, right, 1_aint, 1, MPI_INTEGER, win, ierror)
        call MPI_Win_fence(MPI_MODE_NOSUCCEED, win, ierror)
        CHECK(cells(2) == left)

        call MPI_Win_get_attr(win, MPI_WIN_BASE, value, found, ierror)
        CHECK(found .and. value == transfer(memory, value))
        call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, found, ierror)
        CHECK(value == 8)
        call MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, value, found, ierror)
        CHECK(value == 4)
        call MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, value, found, ierror)
        CHECK(value == MPI_WIN_FLAVOR_ALLOCATE)
        call MPI_Win_free(win, ierror)
        CHECK(win == MPI_WIN_NULL)
    end subroutine

    subroutine files()
        HANDLE(MPI_File) :: file
        character(len=40) :: name
        integer(MPI_OFFSET_KIND) :: offset
        integer :: process, value
        process = getpid()
        call MPI_Bcast(process, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, ierror)
        write (name, '("fortran-", i0, ".data")') process
        call MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file, ierror)
        CHECK(ierror == MPI_SUCCESS)
        offset = 0
        call MPI_File_set_view(file, offset, MPI_INTEGER, MPI_INTEGER, 'external32  ', MPI_INFO_NULL, ierror)
        offset = rank
        call MPI_File_write_at_all(file, offset, rank + 40, 1, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
        call MPI_File_read_at(file, offset, value, 1, MPI_INTEGER, MPI_STATUS_IGNORE, ierror)
        CHECK(value == rank + 40)
        call MPI_File_close(file, ierror)
        CHECK(file == MPI_FILE_NULL)
    end subroutine

#ifndef VENDOR
    subroutine sessions_and_partitions()
        HANDLE(MPI_Session) :: session
        HANDLE(MPI_Request) :: requests(2)
        character(len=MPI_MAX_PSET_NAME_LEN) :: name
        integer, asynchronous :: sent(4), got(4)
        integer :: length
        call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session, ierror)
        length = len(name)
        call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, length, name, ierror)
        CHECK(name(1:6) == 'mpi://' .and. length == len_trim(name))
        call MPI_Session_finalize(session, ierror)

        sent = [1, 2, 3, 4]
        call MPI_Psend_init(sent, 2, 2_MPI_COUNT_KIND, MPI_INTEGER, right, 0, MPI_COMM_WORLD, MPI_INFO_NULL, requests(1), ierror)
        call MPI_Precv_init(got, 1, 4, MPI_INTEGER, left, 0, MPI_COMM_WORLD, MPI_INFO_NULL, requests(2), ierror)
        call MPI_Startall(2, requests, ierror)
        call MPI_Pready_list(2, [1, 0], requests(1), ierror)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
        CHECK(all(got == sent))
        call MPI_Request_free(requests(1), ierror)
        call MPI_Request_free(requests(2), ierror)
    end subroutine
#endif

#if !(defined(MPICH) && defined(F77))
    subroutine sizes()
        integer(2) :: short
        complex :: vector(3)
        double precision :: long
        integer :: size
        call MPI_Sizeof(short, size, ierror)
        CHECK(size == 2)
        call MPI_Sizeof(vector, size, ierror)
        CHECK(size == 8)
        call MPI_Sizeof(long, size, ierror)
        CHECK(size == 8 .and. ierror == MPI_SUCCESS)
    end subroutine
#endif

end subroutine
