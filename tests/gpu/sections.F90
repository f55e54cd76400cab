! Array sections with gaps, in a GPU's memory. A reduction cannot step over gaps, so the binding copies them.
#include "../fortran/binding.inc"
program sections_on_gpu
    use support
    implicit none
    interface
        type(c_ptr) function numbers_on_device(count) bind(c)
            import :: c_ptr, c_int
            integer(c_int), value :: count
        end function
    end interface
    integer, pointer, asynchronous :: device(:)
    integer :: host(12), expected(12), i
    type(MPI_Request) :: request

    call start()
    call c_f_pointer(numbers_on_device(12), device, [12])
    expected = [(i, i = 1, 12)]

    call MPI_Allreduce(MPI_IN_PLACE, device(1::3), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    expected(1::3) = ranks * expected(1::3)
    call MPI_Iallreduce(device(1::3), device(2::3), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    expected(2::3) = ranks * expected(1::3)
    call MPI_Sendrecv(device(2::3), 4, MPI_INTEGER, right, 0, device(3::3), 4, MPI_INTEGER, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    expected(3::3) = expected(2::3)

    call MPI_Sendrecv(device, 12, MPI_INTEGER, 0, 0, host, 12, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    CHECK(all(host == expected))
    call MPI_Finalize()
end program
