! What the vendors' mpi_f08 modules make a program ask of the library, beyond what the other tests use.
#include "binding.inc"
program vendor_module
    use support
    implicit none
    class(*), allocatable :: anything
    type(c_ptr) :: detached
    integer, target :: space(1000)
    integer :: bytes

    call start()
    allocate (anything, source=MPI_COMM_SELF)
    CHECK(storage_size(anything) == 32)

    call MPI_Buffer_attach(space, 4000)
    call MPI_Buffer_detach(detached, bytes)
    CHECK(bytes == 4000 .and. transfer(detached, 0_aint) == transfer(c_loc(space), 0_aint))
    call MPI_F_sync_reg(space)
    CHECK(MPI_Wtick() > 0 .and. MPI_Aint_add(1_aint, 2_aint) == 3)
    call MPI_Register_datarep('as it is', MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, four_bytes, 0_aint)
    call write_and_read()
#ifdef MPICH
    call only_in_mpich()
#endif
    call MPI_Finalize()

contains

    subroutine four_bytes(datatype, extent, state, code)
        type(MPI_Datatype) :: datatype
        integer(aint) :: extent, state
        integer :: code
        extent = 4
        code = MPI_SUCCESS
    end subroutine

    ! In a program at a fixed address, each name of MPI_CONVERSION_FN_NULL has an address of its own.
    subroutine write_and_read()
        integer(MPI_OFFSET_KIND), parameter :: zero = 0
        type(MPI_File) :: file
        integer :: values(2)
        call MPI_File_open(MPI_COMM_SELF, 'plain.data', MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file)
        call MPI_File_set_view(file, zero, MPI_INTEGER, MPI_INTEGER, 'as it is', MPI_INFO_NULL)
        call MPI_File_write_at(file, zero, [5, 6], 2, MPI_INTEGER, MPI_STATUS_IGNORE)
        values = 0
        call MPI_File_read_at(file, zero, values, 2, MPI_INTEGER, MPI_STATUS_IGNORE)
        CHECK(all(values == [5, 6]))
        call MPI_File_close(file)
    end subroutine

#ifdef MPICH
    subroutine only_in_mpich()
        integer(MPI_COUNT_KIND), parameter :: many = 2_MPI_COUNT_KIND**32 + 1
        type(MPI_Request) :: request
        integer :: code
        CHECK(MPI_COMM_SELF == MPI_COMM_SELF%MPI_VAL .and. MPI_COMM_WORLD%MPI_VAL /= MPI_COMM_SELF)
        code = -1
        call MPI_Pcontrol(1, code)
        CHECK(code == MPI_SUCCESS)
        ! The low half of this count is valid.
        call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
        call MPI_Psend_init(space, 1, 2 - many, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, request, code)
        CHECK(class_of(code) == MPI_ERR_COUNT)
    end subroutine
#endif

end program
