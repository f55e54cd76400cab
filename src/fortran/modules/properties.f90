! Tells the C library what this compiler's types are like, unless the program has done so.
subroutine chorus_tell_properties() bind(C)
    use, intrinsic :: iso_fortran_env, only: integer_kinds, logical_kinds, real_kinds
    use mpi
    implicit none
    character(len=2), parameter :: digits(6) = ['1 ', '2 ', '4 ', '8 ', '16', '32']
    integer :: info, ierror, i
    logical :: true, false, is_set

    call PMPI_Abi_get_fortran_booleans(storage_size(true) / 8, true, false, is_set, ierror)
    if (.not. is_set) call PMPI_Abi_set_fortran_booleans(storage_size(true) / 8, .true., .false., ierror)

    call PMPI_Abi_get_fortran_info(info, ierror)
    if (info == MPI_INFO_NULL) then
        call PMPI_Info_create(info, ierror)
        call tell_size('mpi_logical_size', storage_size(.true.))
        call tell_size('mpi_integer_size', storage_size(0))
        call tell_size('mpi_real_size', storage_size(0.0))
        call tell_size('mpi_double_precision_size', storage_size(0d0))
        call PMPI_Info_set(info, 'mpi_double_complex_supported', 'true', ierror)
        do i = 1, 5
            call tell_support('mpi_logical', digits(i), any(logical_kinds == 2**(i - 1)))
            call tell_support('mpi_integer', digits(i), any(integer_kinds == 2**(i - 1)))
            if (i == 1) cycle
            call tell_support('mpi_real', digits(i), any(real_kinds == 2**(i - 1)))
            call tell_support('mpi_complex', digits(i + 1), any(real_kinds == 2**(i - 1)))
        end do
        call PMPI_Abi_set_fortran_info(info, ierror)
    end if
    call PMPI_Info_free(info, ierror)

contains

    subroutine tell_size(key, bits)
        character(len=*), intent(in) :: key
        integer, intent(in) :: bits
        call PMPI_Info_set(info, key, digits(trailz(bits / 8) + 1), ierror)
    end subroutine

    ! The key is pieced together without //, which would need the compiler's run-time library.
    subroutine tell_support(family, bytes, supported)
        character(len=*), intent(in) :: family
        character(len=2), intent(in) :: bytes
        logical, intent(in) :: supported
        character(len=32) :: key
        key = family
        key(len(family) + 1:) = bytes
        key(len(family) + merge(2, 3, iachar(bytes(2:2)) == iachar(' ')):) = '_supported'
        call PMPI_Info_set(info, key, merge('true ', 'false', supported), ierror)
    end subroutine

end subroutine
