! What only mpi_f08 has: array sections, large counts, and an optional ierror.
#include "binding.inc"
program sections
    use support
    implicit none
    integer :: i
    integer, parameter :: numbered(4, 5, 3) = reshape([(i, i = 1, 60)], [4, 5, 3])
    integer, asynchronous :: from(4, 5, 3), to(4, 5, 3)
    integer :: expected(4, 5, 3)
    type(MPI_Request) :: request, requests(2)
    type(MPI_Datatype) :: triple

    call start()
    CHECK(MPI_SUBARRAYS_SUPPORTED .and. MPI_ASYNC_PROTECTS_NONBLOCKING)
    call MPI_Type_contiguous(3, MPI_INTEGER, triple)
    call MPI_Type_commit(triple)
    call every_count()
    call nonblocking()
    call datatypes_across_gaps()
    call collectives()
    call persistent()
    call one_sided()
    call handle_reused_during_a_wait()
    call freed_sends_are_released()
    call refusals()
    call large_counts()
    call MPI_Type_free(triple)
    call MPI_Finalize()

contains

    subroutine reset()
        from = numbered
        to = 0
        expected = 0
    end subroutine

    subroutine every_count()
        integer :: count, got, flat(18), wanted(18)
        type(MPI_Status) :: status
        call reset()
        wanted = reshape(from(2:3, 5:1:-2, :), [18])
        do count = 0, 18
            flat = 0
            call MPI_Sendrecv(from(2:3, 5:1:-2, :), count, MPI_INTEGER, right, 0, flat, 18, MPI_INTEGER, left, 0, MPI_COMM_WORLD, status)
            call MPI_Get_count(status, MPI_INTEGER, got)
            CHECK(got == count .and. all(flat(:count) == wanted(:count)))
        end do
    end subroutine

    subroutine nonblocking()
        character(len=2), asynchronous :: words(5)
        call reset()
        call MPI_Irecv(to(1::2, 2, :), 6, MPI_INTEGER, left, 0, MPI_COMM_WORLD, requests(1))
        call MPI_Isend(from(4, 2:4, 1::2), 6, MPI_INTEGER, right, 0, MPI_COMM_WORLD, requests(2))
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
        expected(1::2, 2, :) = reshape(from(4, 2:4, 1::2), [2, 3])
        CHECK(all(to == expected))

        words = merge('ab', '..', rank == 0)
        call MPI_Ibcast(words(::2), 6, MPI_CHARACTER, 0, MPI_COMM_WORLD, request)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        CHECK(rank == 0 .or. all(words == ['ab', '..', 'ab', '..', 'ab']))
    end subroutine

    subroutine datatypes_across_gaps()
        logical :: done
        call reset()
        call MPI_Irecv(to(1, :, :), 4, triple, left, 0, MPI_COMM_WORLD, request)
        call MPI_Send(from(1:3, 2:5, 1), 4, triple, right, 0, MPI_COMM_WORLD)
        done = .false.
        do while (.not. done)
            call MPI_Request_get_status(request, done, MPI_STATUS_IGNORE)
        end do
        expected(1, :, :) = reshape(from(1:3, 2:5, 1), [5, 3], pad=[0])
        CHECK(all(to == expected))
        to = 0
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        CHECK(all(to == 0))

        ! A copy outlives a request that is freed early.
        call MPI_Issend(from(1, :, :), 1, triple, right, 0, MPI_COMM_WORLD, request)
        call MPI_Request_free(request)
        call MPI_Barrier(MPI_COMM_WORLD)
        call MPI_Recv(to(1, :, 1), 1, triple, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
        CHECK(all(to(1, :, 1) == [1, 5, 9, 0, 0]))
    end subroutine

    subroutine collectives()
        integer :: table(2, ranks)
        call reset()
        call MPI_Allreduce(from(1, :, 1), to(2, 5:1:-1, 3), 5, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
        expected(2, 5:1:-1, 3) = ranks * from(1, :, 1)
        CHECK(all(to == expected))

        table = -1
        table(2, rank + 1) = rank
        call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, table(2, :), 1, MPI_INTEGER, MPI_COMM_WORLD)
        CHECK(all(table(1, :) == -1) .and. all(table(2, :) == [(i, i = 0, ranks - 1)]))

        call reset()
        call MPI_Iallreduce(from(1, :, 1), to(3, :, 1), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request)
        to(3, 5, 1) = 99  ! In the section, but beyond the count.
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        expected(3, :, 1) = [ranks * from(1, :4, 1), 99]
        CHECK(all(to == expected))

        ! Rank 0 gets a message beyond the count while it is in the reduction.
        call reset()
        if (rank == 0 .and. ranks > 1) call MPI_Irecv(to(3, 5, 1), 1, MPI_INTEGER, 1, 7, MPI_COMM_WORLD, request)
        call MPI_Barrier(MPI_COMM_WORLD)
        if (rank == 1) call MPI_Ssend(99, 1, MPI_INTEGER, 0, 7, MPI_COMM_WORLD)
        call MPI_Allreduce(from(1, :, 1), to(3, :, 1), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
        if (rank == 0 .and. ranks > 1) then
            call MPI_Wait(request, MPI_STATUS_IGNORE)
            CHECK(to(3, 5, 1) == 99)
        end if
    end subroutine

    subroutine persistent()
        integer :: round
        call reset()
        call MPI_Allreduce_init(from(2, :, 2), to(1, :, 1), 5, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, request)
        do round = 1, 3
            from = round * numbered
            call MPI_Start(request)
            call MPI_Wait(request, MPI_STATUS_IGNORE)
            expected(1, :, 1) = ranks * from(2, :, 2)
            CHECK(all(to == expected))
        end do
        call MPI_Request_free(request)
    end subroutine

    subroutine one_sided()
        type(MPI_Win) :: win
        integer :: code
        call reset()
        call MPI_Win_create(from, 240_aint, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
        call MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN)
        call MPI_Win_fence(0, win)
        call MPI_Get(to(2, :, 2), 5, MPI_INTEGER, right, 10_aint, 5, MPI_INTEGER, win)
        call MPI_Get(to(3, :, 2), 1, triple, right, 0_aint, 1, triple, win, code)
        call expect_error(code, MPI_ERR_BUFFER, 'MPI_Get: origin_addr is an array section whose gaps')
        call MPI_Win_fence(0, win)
        expected(2, :, 2) = [11, 12, 13, 14, 15]
        CHECK(all(to == expected))
        call MPI_Win_free(win)
    end subroutine

    ! The callback does what another thread might, after the receive's request has been freed.
    subroutine handle_reused_during_a_wait()
        procedure(MPI_Grequest_query_function) :: query_nothing
        procedure(MPI_Grequest_free_function) :: use_many_handles
        procedure(MPI_Grequest_cancel_function) :: cancel_nothing
        integer(aint), save :: state
        call reset()
        state = triple%MPI_VAL
        call MPI_Irecv(to(1, :, 1), 1, triple, 0, 0, MPI_COMM_SELF, requests(1))
        call MPI_Send([7, 8, 9], 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
        call MPI_Grequest_start(query_nothing, use_many_handles, cancel_nothing, state, requests(2))
        call MPI_Grequest_complete(requests(2))
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
        CHECK(all(to(1, :, 1) == [7, 8, 9, 0, 0]))
    end subroutine

    ! Each send works on a copy of 1 MiB.
    subroutine freed_sends_are_released()
        integer, allocatable, asynchronous :: wide(:, :)
        integer :: round, before
        allocate (wide(2, 2**18), source=1)
        before = resident_pages()
        do round = 1, 100
            call MPI_Issend(wide(1, :), 1, triple, 0, 0, MPI_COMM_SELF, request)
            call MPI_Request_free(request)
            call MPI_Recv(to, 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
        end do
        CHECK(resident_pages() - before < 30 * 256)
    end subroutine

    integer function resident_pages()
        integer :: unit, mapped
        open (newunit=unit, file='/proc/self/statm', action='read')
        read (unit, *) mapped, resident_pages
        close (unit)
    end function

    subroutine expect_error(code, class, words)
        integer, intent(in) :: code, class
        character(len=*), intent(in) :: words
        character(len=MPI_MAX_ERROR_STRING) :: message
        integer :: length
        call MPI_Error_string(code, message, length)
        CHECK(class_of(code) == class .and. index(message, words) > 0)
    end subroutine

    subroutine refusals()
        integer :: code
        call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)
        call MPI_Recv(to(1, :, 1), 6, MPI_INTEGER, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, code)
        call expect_error(code, MPI_ERR_COUNT, 'MPI_Recv: buf is an array section that is too small')
        call MPI_Buffer_attach(to(1, :, :), 60, code)
        call expect_error(code, MPI_ERR_BUFFER, 'must be contiguous')

        call reset()
        call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
        call MPI_Irecv(to(1, :, 1), 1, triple, 0, 0, MPI_COMM_SELF, request)
        call MPI_Request_free(request, code)
        call expect_error(code, MPI_ERR_REQUEST, 'data would be lost')
        call MPI_Send([7, 8, 9], 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        CHECK(all(to(1, :, 1) == [7, 8, 9, 0, 0]))
        call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL)
        call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL)
    end subroutine

    subroutine large_counts()
        integer(MPI_COUNT_KIND), parameter :: many = 2_MPI_COUNT_KIND**33, five = 5
        integer(MPI_COUNT_KIND) :: size
        procedure(MPI_User_function_c) :: subtract
        type(MPI_Datatype) :: vast
        type(MPI_Op) :: op
        type(MPI_Status) :: status
        call MPI_Type_contiguous(many, MPI_INTEGER, vast)
        call MPI_Type_size(vast, size)
        CHECK(size == 4 * many)
        call MPI_Type_free(vast)

        call reset()
        call MPI_Sendrecv(from(1, :, 1), five, MPI_INTEGER, right, 0, to(2, :, 1), five, MPI_INTEGER, left, 0, MPI_COMM_WORLD, status)
        call MPI_Get_count(status, MPI_INTEGER, size)
        CHECK(size == 5 .and. all(to(2, :, 1) == from(1, :, 1)))

#ifndef VENDOR
        call MPI_Op_create_c(subtract, .false., op)
        call MPI_Reduce_local(from(2, :, 1), to(2, :, 1), five, MPI_INTEGER, op)
        CHECK(all(to(2, :, 1) == 1))
        call MPI_Op_free(op)
#endif
    end subroutine

end program

subroutine use_many_handles(state, code)
    use support
    implicit none
    integer(aint) :: state
    integer :: code, round
    integer, asynchronous :: values(2, 3)
    type(MPI_Request) :: pair(2)
    values = 0
    do round = 1, 32
        call MPI_Isend(values(1, :), 1, MPI_Datatype(int(state)), MPI_PROC_NULL, 0, MPI_COMM_SELF, pair(1))
        call MPI_Isend(values(2, :), 1, MPI_Datatype(int(state)), MPI_PROC_NULL, 0, MPI_COMM_SELF, pair(2))
        call MPI_Waitall(2, pair, MPI_STATUSES_IGNORE)
    end do
    code = MPI_SUCCESS
end subroutine

subroutine query_nothing(state, status, code)
    use support
    implicit none
    integer(aint) :: state
    type(MPI_Status) :: status
    integer :: code
    call MPI_Status_set_elements(status, MPI_Datatype(int(state)), 0, code)
end subroutine

subroutine cancel_nothing(state, complete, code)
    use support
    implicit none
    integer(aint) :: state
    logical :: complete
    integer :: code
    CHECK(complete .and. state /= 0)
    code = MPI_SUCCESS
end subroutine

subroutine subtract(in, inout, length, datatype)
    use support
    implicit none
    type(c_ptr), value :: in, inout
    integer(MPI_COUNT_KIND) :: length
    type(MPI_Datatype) :: datatype
    integer, pointer :: first(:), second(:)
    CHECK(datatype == MPI_INTEGER)
    call c_f_pointer(in, first, [length])
    call c_f_pointer(inout, second, [length])
    second = first - second
end subroutine
