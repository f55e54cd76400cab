! Turns the compiler's own descriptor of an array into the one that the language defines for C.
subroutine chorus_describe(array, section)
    implicit none
    type(*) :: array(..), section
    interface
        subroutine chorus_read_descriptor(array, section) bind(C)
            type(*) :: array(..), section
        end subroutine
    end interface
    call chorus_read_descriptor(array, section)
end subroutine
