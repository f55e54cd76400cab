! Fortran and C in one program: attributes, statuses, requests, what the ABI queries say, and a profiler.
#include "binding.inc"
program mixed
    use, intrinsic :: iso_c_binding
    use support
    implicit none
    interface
        integer(c_int) function make_key() bind(C)
            import
        end function
        type(c_ptr) function attribute_in_c(comm, key) bind(C)
            import
            integer(c_int), value :: comm, key
        end function
        subroutine set_in_c(comm, key, address) bind(C)
            import
            integer(c_int), value :: comm, key
            type(c_ptr), value :: address
        end subroutine
        integer(c_int) function next_tag_in_c(status) bind(C)
            import
            type(MPI_Status) :: status
        end function
        integer(c_int) function count_different_operations(code) bind(C)
            import
            integer(c_int) :: code
        end function
        subroutine start_in_c(request) bind(C)
            import
            integer(c_int), value :: request
        end subroutine
        subroutine wait_in_c(request) bind(C)
            import
            integer(c_int) :: request
        end subroutine
    end interface
    integer :: barriers, sent
    common /profile/ barriers, sent
    integer :: key

    call properties()
    call start()
    key = make_key()
    call attributes()
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, 0_aint)
    call attributes()
    call statuses()
    call requests_on_copied_sections()
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
    CHECK(count_different_operations(ierror) == 256)
    CHECK(class_of(ierror) == MPI_ERR_OTHER)

    barriers = 0
    call MPI_Barrier(MPI_COMM_WORLD)
    call MPI_Send([1, 2, 3], 2, MPI_INTEGER, MPI_PROC_NULL, 0, MPI_COMM_WORLD, ierror)
    CHECK(barriers == 1 .and. sent == 3 .and. ierror == MPI_SUCCESS)
    call MPI_Finalize()

contains

    subroutine properties()
        type(MPI_Info) :: info
        logical :: true, false, is_set
        call MPI_Abi_get_fortran_booleans(4, true, false, is_set)
        CHECK(is_set .and. true .and. .not. false)
        call MPI_Abi_get_fortran_info(info)
        CHECK(hint(info, 'mpi_double_precision_size') == '8' .and. hint(info, 'mpi_integer_size') == '4')
        CHECK(hint(info, 'mpi_complex16_supported') == 'true' .and. hint(info, 'mpi_logical1_supported') == 'true')
        CHECK(hint(info, 'mpi_real2_supported') == merge('true ', 'false', selected_real_kind(3) == 2))
        call MPI_Info_free(info)
    end subroutine

    character(len=8) function hint(info, name)
        type(MPI_Info), intent(in) :: info
        character(len=*), intent(in) :: name
        logical :: found
        hint = 'absent'
        call MPI_Info_get(info, name, len(hint), hint, found)
    end function

    subroutine attributes()
        type(MPI_Comm) :: copy
        integer(aint), pointer :: seen
        integer(aint) :: value
        integer, target :: thing
        logical :: found
        call MPI_Comm_set_attr(MPI_COMM_SELF, key, 2_aint**35)
        call MPI_Comm_dup(MPI_COMM_SELF, copy)
        call set_in_c(MPI_COMM_SELF%MPI_VAL, key, c_loc(thing))
        call c_f_pointer(attribute_in_c(copy%MPI_VAL, key), seen)
        CHECK(seen == 2_aint**35)
        call MPI_Comm_free(copy)

        call MPI_Comm_dup(MPI_COMM_SELF, copy)
        call MPI_Comm_get_attr(copy, key, value, found)
        CHECK(found .and. value == transfer(c_loc(thing), value))
        CHECK(c_associated(attribute_in_c(copy%MPI_VAL, key), c_loc(thing)))
        call MPI_Comm_free(copy)
        call MPI_Comm_free_keyval(key)
    end subroutine

    subroutine statuses()
        type(MPI_Status) :: status
        integer :: array(MPI_STATUS_SIZE), count
        call MPI_Sendrecv([1, 2], 2, MPI_INTEGER, 0, 6, array, 2, MPI_INTEGER, 0, 6, MPI_COMM_SELF, status)
        CHECK(next_tag_in_c(status) == 7)
        CHECK(next_tag_in_c(MPI_STATUS_IGNORE) == -1)
        call MPI_Status_f082f(status, array)
        array(MPI_TAG) = array(MPI_TAG) + 1
        call MPI_Status_f2f08(array, status)
        call MPI_Get_count(status, MPI_INTEGER, count)
        CHECK(status%MPI_TAG == 8 .and. count == 2)
    end subroutine

    subroutine requests_on_copied_sections()
        integer, asynchronous :: from(2, 3), to(2, 3)
        integer :: round
        type(MPI_Request) :: request
        call MPI_Allreduce_init(from(1, :), to(2, :), 3, MPI_INTEGER, MPI_SUM, MPI_COMM_SELF, MPI_INFO_NULL, request)
        do round = 1, 2
            from(1, :) = [1, 2, 3] * round
            call start_in_c(request%MPI_VAL)
            call wait_in_c(request%MPI_VAL)
            CHECK(all(to(2, :) == [1, 2, 3] * round))
        end do
        call MPI_Request_free(request)
    end subroutine

end program

subroutine MPI_Barrier_f08(comm, ierror)
    use mpi_f08, only: MPI_Comm, PMPI_Barrier
    type(MPI_Comm), intent(in) :: comm
    integer, optional, intent(out) :: ierror
    integer :: barriers, sent
    common /profile/ barriers, sent
    barriers = barriers + 1
    call PMPI_Barrier(comm, ierror)
end subroutine

subroutine MPI_Send_f08ts(buf, count, datatype, dest, tag, comm, ierror)
    use mpi_f08, only: MPI_Comm, MPI_Datatype, PMPI_Send
    type(*), intent(in) :: buf(..)
    integer, intent(in) :: count, dest, tag
    type(MPI_Datatype), intent(in) :: datatype
    type(MPI_Comm), intent(in) :: comm
    integer, optional, intent(out) :: ierror
    integer :: barriers, sent
    common /profile/ barriers, sent
    sent = size(buf)
    call PMPI_Send(buf, count, datatype, dest, tag, comm, ierror)
end subroutine
