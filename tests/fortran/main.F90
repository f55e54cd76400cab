! With no argument, tests arguments and callbacks. With "spawn", starts copies of itself, which report their arguments.
#include "binding.inc"
program main
    use callbacks
    implicit none
    HANDLE(MPI_Comm) :: parent
    call start()
    call MPI_Comm_get_parent(parent, ierror)
    if (parent /= MPI_COMM_NULL) then
        call report_arguments()
    else if (command_argument_count() > 0) then
        call test_spawning()
    else
        call test_arguments()
        call test_callbacks()
#ifndef VENDOR
        call test_recovery()
#endif
    end if
    call MPI_Finalize(ierror)

contains

#ifndef VENDOR
    subroutine test_recovery()
        HANDLE(MPI_Comm) :: copy, survivors
        HANDLE(MPI_Group) :: failed
        HANDLE(MPI_Request) :: request
        integer(MPI_ADDRESS_KIND) :: tolerant
        integer, asynchronous :: flag
        logical :: found
        call MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, tolerant, found, ierror)
        CHECK(found .and. tolerant == 0)
        call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
        call MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN, ierror)
        call MPIX_Comm_revoke(copy, ierror)
        call MPIX_Comm_is_revoked(copy, found, ierror)
        CHECK(found)
        call MPI_Barrier(copy, ierror)
        CHECK(ierror == MPIX_ERR_REVOKED)
        flag = merge(5, 6, rank == 0)
        call MPIX_Comm_iagree(copy, flag, request, ierror)
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
        CHECK(flag == 4)
        call MPIX_Comm_get_failed(copy, failed, ierror)
        CHECK(failed == MPI_GROUP_EMPTY)
        call MPIX_Comm_ishrink(copy, survivors, request, ierror)
        call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
        call MPI_Comm_rank(survivors, flag, ierror)
        CHECK(flag == rank)
        call MPI_Comm_free(survivors, ierror)
        call MPI_Comm_free(copy, ierror)
    end subroutine
#endif

    subroutine report_arguments()
        character(len=20) :: line, word
        integer :: i
        line = ''
        do i = 1, command_argument_count()
            call get_command_argument(i, word)
            line = trim(line) // '<' // trim(word) // '>'
        end do
        call MPI_Send(line, len(line), MPI_CHARACTER, 0, 0, parent, ierror)
        call MPI_Comm_disconnect(parent, ierror)
    end subroutine

    subroutine expect(children, lines)
        HANDLE(MPI_Comm) :: children
        character(len=*), intent(in) :: lines(:)
        character(len=20) :: line
        integer :: i
        do i = 1, merge(size(lines), 0, rank == 0)
            call MPI_Recv(line, len(line), MPI_CHARACTER, i - 1, 0, children, MPI_STATUS_IGNORE, ierror)
            CHECK(line == lines(i))
        end do
        call MPI_Comm_disconnect(children, ierror)
    end subroutine

    subroutine test_spawning()
        HANDLE(MPI_Comm) :: children
        HANDLE(MPI_Info) :: infos(2)
        character(len=1000) :: programs(2)
        character(len=4) :: argvs(2, 3)
        integer :: codes(2)
        call get_command_argument(0, programs(1))
        programs(2) = ' ' // trim(programs(1))
        infos = MPI_INFO_NULL
        argvs(1, :) = ['a b ', ' c  ', '    ']
        argvs(2, :) = ['d   ', '    ', 'e   ']

        call MPI_Comm_spawn(programs(2), argvs(1, :), 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, MPI_ERRCODES_IGNORE, ierror)
        call expect(children, ['<a b><c>'])
        call MPI_Comm_spawn(programs(1), MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, codes, ierror)
        call expect(children, [' '])
        codes = -1
        ! The count means nothing but at the root.
        call MPI_Comm_spawn_multiple(merge(2, huge(0), rank == 0), programs, argvs, [1, 1], infos, 0, MPI_COMM_WORLD, children, codes, ierror)
        CHECK(all(codes == MPI_SUCCESS))
        call expect(children, ['<a b><c>', '<d>     '])
        call MPI_Comm_spawn_multiple(2, programs, MPI_ARGVS_NULL, [1, 1], infos, 0, MPI_COMM_WORLD, children, codes, ierror)
        call expect(children, [' ', ' '])
    end subroutine

end program
