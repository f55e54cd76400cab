# A sanitized library loads only into a sanitized program.
if(CHORUS_SANITIZE)
    set(flags -fsanitize=${CHORUS_SANITIZE})
endif()

function(chorus_wrapper name language compiler option)
    configure_file(wrapper.sh.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} @ONLY)
    install(PROGRAMS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} DESTINATION bin)
endfunction()

chorus_wrapper(mpicc CC cc -cc)
chorus_wrapper(mpicxx CXX c++ -cxx)
chorus_alias(bin mpic++ mpicxx)
